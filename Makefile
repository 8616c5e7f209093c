# The everyday commands. Each installs what it lacks first; see scripts/setup.sh.

BUILD ?= build
CMAKE_FLAGS ?=
REPORT ?= hardware-report
JOBS ?= $(shell nproc)
PYTHON ?= /usr/bin/python3
PYTEST = ACCEL_TEST_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q -n $(JOBS)
QUICK_BUILD = -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG=-O1
MAKEFLAGS += --no-print-directory

# Build output goes to standard error, so that `make run` prints only the listing.
define build
	@cmake -B $(BUILD) --log-level=STATUS -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF \
		$(CMAKE_FLAGS) $(1) >&2
	@cmake --build $(BUILD) -j $(JOBS) >&2
endef

.PHONY: all run test-build test test-sanitize test-threads test-integration lint fuzz bench \
	hardware-check clean
.NOTPARALLEL:

all:
	@scripts/setup.sh build
	$(call build)

run: all
	@$(BUILD)/bin/accel-ls $(ARGS)

test-build:
	@scripts/setup.sh build
	@scripts/setup.sh test
	$(call build,-DACCEL_BUILD_TESTS=ON)

test: test-build
	cd $(BUILD) && ctest --output-on-failure --no-tests=error -j $(JOBS)
	$(PYTEST) -m 'not integration' $(CASES)

test-sanitize:
	$(MAKE) test BUILD=$(BUILD)-sanitize \
		CMAKE_FLAGS='$(CMAKE_FLAGS) $(QUICK_BUILD) -DACCEL_SANITIZE=address,undefined'

test-threads:
	$(MAKE) test BUILD=$(BUILD)-threads \
		CMAKE_FLAGS='$(CMAKE_FLAGS) $(QUICK_BUILD) -DACCEL_SANITIZE=thread'

test-integration: test-build
	@scripts/setup.sh integration
	$(PYTEST) -m integration

lint: test-build
	@scripts/setup.sh lint
	@scripts/setup.sh integration llama # for the headers of two examples
	@scripts/setup.sh integration onnxruntime
	scripts/lint.sh $(BUILD)

fuzz: test-build
	@scripts/setup.sh fuzz
	cmake -B $(BUILD)-fuzz $(CMAKE_FLAGS) $(QUICK_BUILD) -DACCEL_BUILD_TESTS=ON \
		-DCMAKE_C_COMPILER=clang -DACCEL_SANITIZE=fuzzer-no-link,address,undefined
	cmake --build $(BUILD)-fuzz -j $(JOBS) --target accel-fuzz
	ACCEL_TEST_BUILD=$(abspath $(BUILD)) $(PYTHON) tests/fuzz/run.py $(BUILD)-fuzz $(ARGS)

bench: test-build
	@scripts/setup.sh bench
	ACCEL_TEST_BUILD=$(abspath $(BUILD)) $(PYTHON) benchmarks/run.py $(ARGS)

# Installs nothing, so that it works on a borrowed machine with no network.
hardware-check:
	$(call build,-DACCEL_BUILD_BENCHMARKS=ON)
	@scripts/hardware/check.sh $(BUILD) $(REPORT)

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize $(BUILD)-threads $(BUILD)-fuzz
