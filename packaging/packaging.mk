# Installing and packaging: see docs/installing.md. Packages go to build/packages/. They are built in
# build-PLATFORM/, where PLATFORM names a file of packaging/toolchains.

PREFIX ?= /usr/local
PLATFORM ?= linux-x86_64
PLATFORMS := linux-x86_64 linux-aarch64 windows-x86_64
VERSION := $(shell awk '/^project/ { print $$3 }' CMakeLists.txt)

tree := build-$(PLATFORM)
toolchain := $(CURDIR)/packaging/toolchains/$(PLATFORM).cmake
on_linux := $(filter linux-%,$(PLATFORM))
sources := $(shell awk '$$2 == "source" { print $$1 }' packaging/components.tsv)
# For a build whose programs cannot run here.
ARM_PACKAGES := $(filter lib%-dev zlib%-dev nlohmann% prometheus%,$(BUILD_PACKAGES) $(MODULE_PACKAGES)) \
  libpython3-dev python3
need_micromamba = command -v micromamba >/dev/null || \
  { echo "Install micromamba, which fetches $(1) from conda-forge." >&2; exit 1; }

.PHONY: install toolchain-linux-x86_64 toolchain-linux-aarch64 toolchain-windows-x86_64
.PHONY: platform archive deb wheel release
.PHONY: test-packages test-wheel test-old-linux test-aarch64 test-windows test-sources test-conda

install: build
	cmake --install build --strip --prefix "$(PREFIX)"
	cmake --install build --strip --prefix "$(PREFIX)" --component modules
	@if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" -eq 0 ]; then ldconfig; fi

build-sources/components.tsv: packaging/components.tsv
	@tools/install-packages dpkg-dev
	packaging/fetch-debian $(@D) source $(sources)
	cp $< $@

# Enterprise Linux 8's, to link with and to run on.
build-linux-%/glibc:
	@$(call need_micromamba,glibc 2.28)
	micromamba create --yes --quiet --no-deps --prefix $(abspath $@)-package --channel conda-forge \
	  sysroot_linux-$(subst x86_64,64,$*)=2.28
	cp -a $@-package/*/sysroot $@
	rm -r $@-package

build-linux-aarch64/debian/versions.tsv:
	packaging/fetch-debian $(@D) arm64 $(ARM_PACKAGES)

build-windows-x86_64/zig: | build/venv/requirements.txt
	$(python) -m pip install --quiet --target $@ ziglang==0.15.2

toolchain-linux-x86_64: build-linux-x86_64/glibc
	@tools/install-packages $(MODULE_PACKAGES) nasm

toolchain-linux-aarch64: build-linux-aarch64/glibc build-linux-aarch64/debian/versions.tsv
	@tools/install-packages g++-aarch64-linux-gnu

toolchain-windows-x86_64: build-windows-x86_64/zig
	@tools/install-packages nasm

platform: configure toolchain-$(PLATFORM) build-sources/components.tsv build/venv/requirements.txt
	@tools/install-packages icu-devtools unicode-data
	@test -f $(tree)/libraries/build/build.ninja || cmake -S packaging/libraries -B $(tree)/libraries/build \
	  -G Ninja --toolchain $(toolchain) -DSOURCES=$(CURDIR)/build-sources -DJOBS=$(JOBS)
	$(call compile,$(tree)/libraries/build)
	packaging/write_notices.py $(PLATFORM) $(VERSION)
	@test -f $(tree)/build.ninja || cmake -S . -B $(tree) -G Ninja --toolchain $(toolchain) \
	  -DANABRANCH_TESTS=$(if $(findstring aarch64,$(PLATFORM)),ON,OFF) -DPython_EXECUTABLE=$(CURDIR)/$(python)
	$(call compile,$(tree)) --target anabranch tensorflowlite_c $(if $(on_linux),tensorflow_framework)

archive: platform
	packaging/make-archive $(PLATFORM) $(VERSION) anabranch Unspecified
	$(if $(on_linux),packaging/make-archive $(PLATFORM) $(VERSION) anabranch-server Unspecified server)
	$(if $(on_linux),packaging/make-archive $(PLATFORM) $(VERSION) anabranch-cluster modules)

deb: platform
	packaging/make-deb $(PLATFORM) $(VERSION) anabranch Unspecified server
	packaging/make-deb $(PLATFORM) $(VERSION) anabranch-cluster modules

# Python would call the compiler by another name than CMake does, and so miss its cache.
wheel: platform
	CXX=c++ _PYTHON_HOST_PLATFORM=$(subst linux-,manylinux_2_28_,$(PLATFORM)) \
	  $(python) -m pip wheel --quiet --no-deps --wheel-dir build/packages . \
	  --config-settings build-dir=build-wheel-$(PLATFORM) \
	  --config-settings cmake.define.CMAKE_TOOLCHAIN_FILE=$(toolchain)
	packaging/make-cluster-wheel $(PLATFORM) $(VERSION)

# Every package, with bills of materials and checksums.
release:
	rm -rf build/packages
	for platform in $(PLATFORMS); do \
	  $(MAKE) PLATFORM=$$platform archive $$(case $$platform in linux-*) echo deb wheel; esac) && \
	  cp build-$$platform/notices/bom.cdx.json build/packages/anabranch-$(VERSION)-$$platform.cdx.json || exit; done
	cd build/packages && sha256sum -- * > SHA256SUMS

x86_wheel := build/packages/anabranch-$(VERSION)-cp311-abi3-manylinux_2_28_x86_64.whl

test-packages: modules archive deb
	@tools/install-packages git curl pkgconf python3
	tests/package/run.sh install archive server_archive deb

test-wheel: wheel
	tests/package/wheel.sh $(x86_wheel)
	CMAKE_ARGS='-DCMAKE_FIND_ROOT_PATH=/nowhere -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY' \
	  $(python) -m pip wheel --no-deps --config-settings build-dir= . 2>&1 | \
	  grep 'sudo apt install .*libhwy-dev .*libsoxr-dev'

test-old-linux: archive wheel
	@tools/install-packages bubblewrap
	@$(call need_micromamba,Pythons that run on an old glibc)
	tests/package/old_linux.sh $(VERSION)

test-aarch64:
	@tools/install-packages qemu-user-static util-linux openssl curl graphviz time
	$(MAKE) PLATFORM=linux-aarch64 archive wheel
	$(call compile,build-linux-aarch64)
	tests/aarch64/run.sh $(VERSION) $(CONFORMANCE)

test-windows:
	@tools/install-packages wine wine64 clang-16 lld-16 llvm-16
	@$(call need_micromamba,Python for Windows)
	$(MAKE) PLATFORM=windows-x86_64 archive
	tests/windows/run.sh $(VERSION) $(CONFORMANCE)

# Both build the last commit anew, as a user's project or pip would.
test-sources: build build/venv/requirements.txt
	tools/install-packages git
	tests/package/run.sh fetch_content
	tests/package/wheel.sh git+file://$(CURDIR)

# A build with conda's compiler and libraries alone, as on a system that is not Debian.
in_conda := micromamba run --prefix $(CURDIR)/build-conda/env
test-conda:
	@$(call need_micromamba,the compiler and the libraries)
	test -d build-conda/env || micromamba create --yes --prefix $(CURDIR)/build-conda/env --file environment.yml
	$(in_conda) cmake --preset conda $(CONDA_FLAGS)
	$(in_conda) $(call compile,build-conda) --target anabranch classify_digits tensorflowlite_c
	tests/support/prints 'accuracy (9[7-9]|100)' build-conda/bin/classify_digits
	build-conda/bin/anabranch run examples/digits/model --input examples/digits/images --top 1
