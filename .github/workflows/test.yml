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
          # Apple silicon, where the Metal and IOSurface tests also use the real frameworks. It has not run yet.
          # Its 7 GB of memory is too little for the 5 GiB test.
          - runner: macos-26
            targets: test test-java-long
    name: make test on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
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
      - name: Share a model between two MLX processes
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: make test-engines PYTEST_FLAGS='-k two_processes_run_one_model'
      # The runner has no RDMA, which the doctor calls blocking. The rest of its report is what matters here.
      - name: Ask the open questions
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: |
          bin/boltmem serve --boltmem.port-file="$RUNNER_TEMP/port" &
          for _ in $(seq 60); do [ -e "$RUNNER_TEMP/port" ] || sleep 1; done
          bin/boltmem doctor --python "$(tools/python-for-engines)" --report "$RUNNER_TEMP/doctor.json" || [ $? = 1 ]
          kill $!
