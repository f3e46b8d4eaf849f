name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - runner: ubuntu-24.04
            targets: test test-long
          # Apple silicon, where the Metal and IOSurface tests also use the real frameworks.
          # Its 7 GB of memory is too little for the 5 GiB test.
          - runner: macos-15
            targets: test test-java-long
    name: make test on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: '17'
          cache: maven
      - uses: actions/setup-python@v6
        with:
          python-version: '3.12'
      - run: make ${{ matrix.targets }}
        env:
          BOLTMEM_REQUIRE_EXTRAS: '1'
