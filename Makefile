MVN ?= mvn -B -ntp
MVN_TEST_FLAGS ?=
PYTEST_FLAGS ?=
CHAOS_SEED ?= $(or $(shell git rev-parse HEAD),1)
NATIVE_TESTS := $(MAKE) -s -C native/test OUT=$(CURDIR)/target/native-test
IMPORTS := PYTHONPATH=clients/python/src:tests/helpers:tests
RUN_PYTHON = python=$$(tools/python-for-tests) && $(IMPORTS) "$$python"
UNSHARE := unshare --net --mount $(if $(filter 0,$(shell id -u)),,--map-root-user)
JAR_SOURCES := pom.xml $(shell find src/main clients/java/src/main -type f) $(wildcard native/*.[ch]) native/build.sh
SHELL_SCRIPTS := .ci/run native/build.sh $(wildcard bin/* tools/*)

.PHONY: build run test test-long python-packages test-native test-java test-java-long test-python test-python-long test-chaos chaos soak soak-restarts test-engines test-cluster test-compatibility test-rdma test-ops test-sanitized test-cross test-macos-defaults lint format bench bench-cluster bench-load bench-cuda bench-cuda-prefill dist clean

build: target/boltmem.jar

target/boltmem.jar: $(JAR_SOURCES)
	$(MVN) -q -Dmaven.test.skip=true package
	@touch $@

# make run ARGS='--boltmem.capacity=8GB'
run: build
	bin/boltmem serve $(ARGS)

# The first run installs the Python packages, which can go on during the build.
test:
	$(MAKE) -j2 python-packages build
	$(MAKE) test-native test-java test-python

test-long: test-java-long test-python-long test-chaos

python-packages:
	tools/python-for-tests

test-native:
	$(NATIVE_TESTS) test

# Some of the Java tests run Python, and cannot wait for it to be installed.
test-java: build python-packages
	$(MVN) test -DexcludedGroups=rdma,long $(MVN_TEST_FLAGS)

test-java-long: build
	$(MVN) test -Dgroups=long $(MVN_TEST_FLAGS)

test-python: build
	python=$$(tools/python-for-tests) && "$$python" -m pytest -q clients/python -m "not long" $(PYTEST_FLAGS)

test-python-long: build
	python=$$(tools/python-for-tests) && "$$python" -m pytest -q clients/python -m long $(PYTEST_FLAGS)

test-chaos: build
	$(NATIVE_TESTS) libs
	python=$$(tools/python-for-tests) && CHAOS_SEED=$(CHAOS_SEED) "$$python" -m pytest -q -s tests/chaos

# make chaos ARGS='--seed 7 --topology ring --only cut stall'
chaos soak: build
	$(NATIVE_TESTS) libs
	$(RUN_PYTHON) -m chaos --seed $(CHAOS_SEED) $(if $(filter soak,$@),--operations 100000 --faults 200) $(ARGS)

# make soak-restarts ARGS='--kills 20'
soak-restarts: build
	$(NATIVE_TESTS) libs
	$(RUN_PYTHON) -m chaos.restarts --seed $(CHAOS_SEED) $(ARGS)

test-engines: build
	python=$$(tools/python-for-engines) && "$$python" -m pytest -q tests/engines $(PYTEST_FLAGS)

# In namespaces of its own, where it makes networks and a small disk.
test-cluster: build
	python=$$(tools/python-for-tests) && $(UNSHARE) "$$python" -m pytest -q tests/cluster $(PYTEST_FLAGS)

test-compatibility: build
	python=$$(tools/python-for-tests) && "$$python" -m pytest -q tests/compatibility $(PYTEST_FLAGS)

test-rdma: build
	$(MVN) -q test-compile dependency:build-classpath -Dmdep.outputFile=target/test-classpath
	tools/test-rdma

test-ops: dist
	$(NATIVE_TESTS) libs
	python=$$(tools/python-for-tests) && "$$python" -m pytest -q tests/ops $(PYTEST_FLAGS)

test-sanitized:
	$(NATIVE_TESTS) test SANITIZE=1

test-cross:
	$(NATIVE_TESTS) cross
	$(MVN) -q test -Dtest=PmullChecksumTest -Dtest.crc32c=$(CURDIR)/target/native-test/crc32c-arm64

# The part of `tools/with-macos-defaults make test` that is nearest to sockets and mappings.
test-macos-defaults:
	tools/with-macos-defaults $(MAKE) test-native test-java test-python \
		MVN_TEST_FLAGS='-Dtest=SideChannelTest,StartupTest,WorkerSocketTest,TcpLinkTest,UnixSocketTest' \
		PYTEST_FLAGS='-k "test_descriptors or test_views"'

# The C code is built with -Wall -Wextra -Werror everywhere.
lint:
	$(MVN) -q -Plint spotless:check test-compile
	$(NATIVE_TESTS) abi
	ruff check .
	ruff format --check .
	MYPYPATH=tests/helpers mypy --strict --cache-dir target/mypy clients/python/src src/main/resources/doctor bench tests/chaos
	eslint src/main/resources/pages
	shellcheck $(SHELL_SCRIPTS)
	actionlint

format:
	$(MVN) -q spotless:apply
	ruff format .

# make -s bench ARGS='--json create tcp'
bench: build
	$(NATIVE_TESTS) libs
	$(IMPORTS) tools/bench-peers bench/run.py $(ARGS)

bench-cluster: build
	$(NATIVE_TESTS) libs
	$(RUN_PYTHON) bench/cluster.py

bench-load: build
	$(RUN_PYTHON) bench/load.py

bench-cuda: build
	$(RUN_PYTHON) bench/cuda_copy.py $(ARGS)

bench-cuda-prefill: build
	python=$$(tools/python-for-engines) && $(IMPORTS) "$$python" bench/cuda_prefill.py $(ARGS)

dist: build
	tools/make-dist

clean:
	rm -rf target clients/java/target
