MVN ?= mvn -B -ntp
MVN_TEST_FLAGS ?=
PYTEST_FLAGS ?=
NATIVE_TESTS := $(MAKE) -s -C native/test OUT=$(CURDIR)/target/native-test
BENCH = python=$$(tools/python-for-tests) && PYTHONPATH=clients/python/src:clients/python/tests "$$python"
JAR_SOURCES := pom.xml $(shell find src/main clients/java/src/main -type f) $(wildcard native/*.[ch]) native/build.sh
SHELL_SCRIPTS := .ci/run native/build.sh $(wildcard bin/* tools/*)

.PHONY: build run test test-native test-java test-python test-chaos chaos soak test-rdma test-ops test-sanitized lint format bench bench-cluster bench-load dist clean

build: target/boltmem.jar

target/boltmem.jar: $(JAR_SOURCES)
	$(MVN) -q -Dmaven.test.skip=true package
	@touch $@

# make run ARGS='--boltmem.capacity=8GB'
run: build
	bin/boltmem serve $(ARGS)

test: test-native test-java test-python test-chaos

test-native:
	$(NATIVE_TESTS) test

test-java: build
	$(MVN) test $(MVN_TEST_FLAGS)

test-python: build
	python=$$(tools/python-for-tests) && "$$python" -m pytest -q clients/python $(PYTEST_FLAGS)

test-chaos: build
	$(NATIVE_TESTS) libs
	python=$$(tools/python-for-tests) && "$$python" -m pytest -q chaos

# make chaos ARGS='--seed 7 --only cut stall'
chaos soak: build
	$(NATIVE_TESTS) libs
	python=$$(tools/python-for-tests) && PYTHONPATH=clients/python/src:clients/python/tests "$$python" -m chaos \
		$(if $(filter soak,$@),--operations 100000 --faults 200) $(ARGS)

test-rdma: build
	$(MVN) -q test-compile dependency:build-classpath -Dmdep.outputFile=target/test-classpath
	tools/test-rdma

test-ops: dist
	$(NATIVE_TESTS) libs
	python=$$(tools/python-for-tests) && "$$python" -m pytest -q ops-tests $(PYTEST_FLAGS)

test-sanitized:
	$(NATIVE_TESTS) test SANITIZE=1

# The C code is built with -Wall -Wextra -Werror everywhere.
lint:
	$(MVN) -q -Plint spotless:check test-compile
	$(NATIVE_TESTS) abi
	ruff check .
	ruff format --check .
	MYPYPATH=clients/python/tests mypy --strict --cache-dir target/mypy clients/python/src clients/python/bench examples bench chaos
	eslint src/main/resources/pages
	shellcheck $(SHELL_SCRIPTS)
	actionlint

format:
	$(MVN) -q spotless:apply
	ruff format .

# make -s bench ARGS='--json create tcp'
bench: build
	$(NATIVE_TESTS) libs
	PYTHONPATH=clients/python/src:clients/python/tests tools/bench-peers bench/run.py $(ARGS)

bench-cluster: build
	$(NATIVE_TESTS) libs
	$(BENCH) bench/cluster.py

bench-load: build
	$(BENCH) clients/python/bench/load.py

dist: build
	tools/make-dist

clean:
	rm -rf target clients/java/target
