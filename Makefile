# Each target installs the Debian packages that it needs. CMake does the building.

BUILD_PACKAGES := g++ cmake ninja-build ccache mold protobuf-compiler libprotobuf-dev libhwy-dev \
  libfmt-dev libeigen3-dev libsnappy-dev libre2-dev libfarmhash-dev libjpeg-dev libpng-dev \
  libflatbuffers-dev flatbuffers-compiler libdlpack-dev libbrotli-dev libhighwayhash-dev \
  libcli11-dev libminizip-dev nlohmann-json3-dev libgtest-dev zlib1g-dev pkgconf \
  libsndfile1-dev libsoxr-dev libwebp-dev libexif-dev libicu-dev libutfcpp-dev
# For the modules and their tests. The library builds without them.
MODULE_PACKAGES := libgrpc++-dev libopenmpi-dev openmpi-bin libmpich-dev mpich openssl \
  libssl-dev libboost1.81-dev libsimdjson-dev prometheus-cpp-dev
JOBS ?= $(shell nproc)
CONFORMANCE ?= ../shared/conformance

compile = cmake --build $(1) --parallel $(JOBS)
check = ctest --test-dir $(1) --parallel $(JOBS) --output-on-failure --timeout 900
python := build/venv/bin/python
with_arrow = -DANABRANCH_PYARROW=$$($(python) -c 'import pyarrow; print(pyarrow.__path__[0])')

.PHONY: build configure modules configure-modules run test sanitize test-address test-thread
.PHONY: test-docs test-released
.PHONY: configure-all fuzz stress lint format docs conformance oracle clean
.NOTPARALLEL:

# Leaves build/lib/libtensorflow.so, libtensorflowlite_c.so beside it, and build/bin/anabranch.
build: configure
	$(call compile,build) --target tensorflow tensorflow_framework tensorflowlite_c anabranch

configure:
	@tools/install-packages $(BUILD_PACKAGES)
	@test -f build/build.ninja || cmake -S . -B build -G Ninja

# Also leaves the modules for gRPC, MPI, Parquet and the server in build/lib, and
# build/bin/tensorflow_model_server.
modules: configure-modules build

configure-modules: configure build/venv/requirements.txt
	@tools/install-packages $(MODULE_PACKAGES)
	@(for name in grpc mpi mpich parquet server; do grep -q "anabranch_$$name.so" build/build.ninja || exit; done) || \
	  cmake -S . -B build -U 'module_*' -U '__pkg_config_checked_*' \
	    $(with_arrow)

# Everything that is tested: the modules, and the Python package in build/python.
configure-all: configure-modules
	@tools/install-packages curl graphviz iproute2 time
	@grep -q _native build/build.ninja || \
	  cmake -S . -B build -DANABRANCH_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/$(python)

run: build
	$(call compile,build) --target classify_digits
	build/bin/classify_digits examples/digits

test: configure-all
	$(call compile,build)
	$(call check,build)

# Every example in the README and docs/.
test-docs: configure-all
	$(call compile,build) --target tensorflow_framework tensorflowlite_c anabranch _native
	$(python) -B tests/docs/run.py build

# The programs of each release, on today's library.
RELEASES := b89a35f
test-released: build
	for commit in $(RELEASES); do tests/abi/run-released build $$commit || exit; done

sanitize: test-address test-thread

# All the tests under AddressSanitizer with UBSan, and with assertions on.
test-address: configure-all build
	cmake -S . -B build-address -G Ninja -DANABRANCH_SANITIZE=address,undefined \
	  $(with_arrow) -DANABRANCH_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/$(python)
	$(call compile,build-address)
	$(call check,build-address)

# Those that have several threads, under ThreadSanitizer.
THREAD_TESTS := api_test base_test dataset_test ops_queue_test runtime_test stress_test
test-thread: export TSAN_OPTIONS := suppressions=$(CURDIR)/tests/thread-sanitizer.supp
test-thread: configure-all
	cmake -S . -B build-thread -G Ninja -DANABRANCH_SANITIZE=thread \
	  -DPython_EXECUTABLE=$(CURDIR)/$(python)
	$(call compile,build-thread) --target anabranch $(THREAD_TESTS)
	$(call check,build-thread) --tests-regex '^(serve_test|$(subst $() ,|,$(THREAD_TESTS)))$$'

# The tests of tests/stress, at the full amounts that docs/safety.md reports. ONLY=Soak picks one.
stress: configure
	$(call compile,build) --target stress_test
	STRESS=1 build/tests/stress_test $(if $(ONLY),--gtest_filter='$(ONLY).*')

# FUZZ names some fuzzers, each perhaps with its seconds: FUZZ='ops=60 csv'.
fuzz: modules
	@tools/install-packages clang-16 libclang-rt-16-dev llvm-16
	CC=clang-16 CXX=clang++-16 cmake -S . -B build-fuzz -G Ninja \
	  -DANABRANCH_SANITIZE=address,undefined,fuzzer-no-link
	$(call compile,build-fuzz) --target fuzzer
	$(python) -B tests/fuzz/run.py build-fuzz $(FUZZ)

lint: configure-all build-windows-x86_64/zig
	@tools/install-packages git clang-format-16
	git ls-files '*.c' '*.cc' '*.h' | xargs clang-format-16 --dry-run --Werror
	$(python) -m ruff check
	$(python) -m ruff format --check
	$(python) -m mypy
	$(python) tools/check_layers.py
	build/venv/bin/hadolint packaging/server/Dockerfile
	build/venv/bin/kubernetes-validate --strict packaging/server/kubernetes.yaml
	$(call compile,build)
	$(python) tools/tidy.py build

format: build/venv/requirements.txt
	@tools/install-packages git clang-format-16
	git ls-files --cached --others --exclude-standard '*.c' '*.cc' '*.h' | xargs clang-format-16 -i
	$(python) -m ruff format

docs: configure
	$(call compile,build) --target list_ops
	build/bin/list_ops > docs/ops.md

# Compares with recorded TensorFlow results, which are kept outside this repository.
conformance: run = $(python) -B $(CONFORMANCE)/$(1).py --lib build/lib/libtensorflow.so
conformance: build build/venv/requirements.txt
	$(call run,run_parallel)
	$(call run,run_ops) --mode eager
	$(call run,run_ops) --mode graph
	$(call run,run_models)
	$(call run,run_models) --models $(CONFORMANCE)/xla
	$(call run,run_models) --models $(CONFORMANCE)/text
	$(python) -B $(CONFORMANCE)/run_files.py --cli build/bin/anabranch
	VIRTUAL_ENV=$(CURDIR)/build/venv ANABRANCH_PJRT_PLUGIN=xla-cpu-pjrt,cpu_device_count=4 \
	  $(python) -B tests/pjrt/conformance.py build $(CONFORMANCE)

# TENSORFLOW_PYTHON is a Python that has TensorFlow 2.19, its Text, and transformers.
# ORACLE_MODELS are SavedModels to train.
TENSORFLOW_PYTHON ?= python3
oracle: configure-all modules
	$(TENSORFLOW_PYTHON) -B tests/oracle/cluster.py
	$(TENSORFLOW_PYTHON) -B tests/oracle/checkpoints.py
	$(TENSORFLOW_PYTHON) -B tests/oracle/op_signatures.py
	$(TENSORFLOW_PYTHON) -B tests/oracle/plugins.py
	$(call compile,build) --target _native
	PYTHONPATH=build/python $(TENSORFLOW_PYTHON) -B tests/oracle/text.py
	$(TENSORFLOW_PYTHON) -B tests/oracle/written_models.py
	$(TENSORFLOW_PYTHON) -B tests/oracle/training.py $(ORACLE_MODELS)

clean:
	rm -rf build build-*

build/venv/requirements.txt: tools/requirements.txt
	@python3 -c 'import ensurepip' 2>/dev/null || tools/install-packages python3-venv
	@test -f "$$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" || \
	  tools/install-packages python3-dev
	python3 -m venv build/venv
	$(python) -m pip install --quiet --requirement $<
	cp $< $@

include bench/bench.mk packaging/packaging.mk
-include tests/clients/clients.mk
