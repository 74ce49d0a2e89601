# `make bench` compares the library with its peers and rewrites docs/performance.md.
# The peers are installed under BENCH_CACHE; the product never sees them.

BENCH_CACHE ?= build/bench
BENCH_LIBRARY ?= build/lib/libtensorflow.so
BENCH_CLI ?= build/bin/anabranch
# The folder of make_models.py, and that of third parties' models.
BENCH_SOURCE ?= ../shared/bench
BENCH_THIRD_PARTY ?= ../shared/conformance/models
# A prefix whose lib/ holds TensorFlow's C library.
BENCH_TENSORFLOW ?= $(BENCH_CACHE)/libtensorflow
# For example: --sections latency startup --models resnet50
BENCH_FLAGS ?=

bench_python := $(BENCH_CACHE)/peers/python/bin/python
bench_driver := $(BENCH_CACHE)/driver

.PHONY: bench
bench: configure-all build $(bench_driver) $(BENCH_CACHE)/peers/requirements.txt \
       $(BENCH_CACHE)/peers/requirements-jax.txt $(BENCH_TENSORFLOW)/lib/libtensorflow.so
	@tools/install-packages nghttp2-client
	$(call compile,build) --target bench_compiling bench_train bench_all_reduce _native
	ORT_DISABLE_TELEMETRY=1 PYTHONPATH=bench $(bench_python) -B -m compare \
	  --cache $(BENCH_CACHE) --library $(BENCH_LIBRARY) --cli $(BENCH_CLI) \
	  --tensorflow $(BENCH_TENSORFLOW)/lib/libtensorflow.so \
	  --source $(BENCH_SOURCE) --third-party $(BENCH_THIRD_PARTY) $(BENCH_FLAGS)

.PHONY: bench-packages
bench-packages: archive wheel
	$(MAKE) bench BENCH_FLAGS='--sections packages'

# Checks the recorded and the benchmark models on a GPU, and times the latter beside JAX.
GPU_PACKAGES ?= 'jax[cuda13]'
GPU_PLUGIN ?= jax-cuda13-pjrt
gpu := $(BENCH_CACHE)/gpu
gpu_models := $(addprefix $(BENCH_CACHE)/models/,mlp lstm minilm mobilenet_v2 resnet50)
on_gpu := VIRTUAL_ENV=$(abspath $(gpu)) PYTHONPATH=build/python $(gpu)/bin/python -B

.PHONY: gpu
gpu: configure-all build $(BENCH_CACHE)/peers/requirements.txt
	$(call compile,build) --target _native
	test -d $(lastword $(gpu_models)) || $(bench_python) -B $(BENCH_SOURCE)/make_models.py $(BENCH_CACHE)/models
	python3 -m venv $(gpu)
	$(gpu)/bin/pip install --quiet $(GPU_PACKAGES) keras tensorflow-cpu
	ANABRANCH_PJRT_PLUGIN=$(GPU_PLUGIN) $(on_gpu) tests/pjrt/conformance.py build $(CONFORMANCE) $(gpu_models)
	$(on_gpu) bench/gpu.py $(GPU_PLUGIN) $(BENCH_CACHE)/models $(BENCH_SOURCE)

# Static libstdc++ leaves each library free to load the one that it was built with.
$(bench_driver): $(wildcard bench/driver/*)
	mkdir -p $(@D)
	$(CXX) -std=c++20 -O2 -march=native -ffp-contract=fast -Wall -Wextra -Iinclude \
	  -static-libstdc++ -static-libgcc -pthread bench/driver/*.cc -o $@ -ldl

$(BENCH_CACHE)/peers/requirements.txt: bench/requirements.txt
	python3 -c 'import ensurepip' 2>/dev/null || tools/install-packages python3-venv
	python3 -m venv $(@D)/python
	$(bench_python) -m pip install --quiet --requirement $<
	$(bench_python) -m pip uninstall --quiet --yes openvino-telemetry
	cp $< $@

$(BENCH_CACHE)/peers/requirements-jax.txt: bench/requirements-jax.txt | $(BENCH_CACHE)/peers/requirements.txt
	$(bench_python) -m pip install --quiet --no-deps --upgrade --target $(@D)/jax --requirement $<
	cp $< $@

$(BENCH_CACHE)/libtensorflow/lib/libtensorflow.so:
	@command -v micromamba >/dev/null || { \
	  echo "Install micromamba, or set BENCH_TENSORFLOW to a prefix that has libtensorflow." >&2; \
	  exit 1; }
	micromamba create --yes --quiet --prefix $(abspath $(BENCH_CACHE))/libtensorflow \
	  --channel conda-forge 'libtensorflow=2.19.1=cpu*'
