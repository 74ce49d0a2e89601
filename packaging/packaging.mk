# Installing and packaging: see docs/installing.md. Packages go to build/packages/.

PREFIX ?= /usr/local

.PHONY: install archive deb wheel test-packages test-wheel test-sources

install: build
	cmake --install build --strip --prefix "$(PREFIX)"
	cmake --install build --strip --prefix "$(PREFIX)" --component modules
	@if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" -eq 0 ]; then ldconfig; fi

archive: modules
	tools/install-packages patchelf
	packaging/make-archive
	packaging/make-archive server

deb: modules
	tools/install-packages dpkg-dev file
	cpack --config build/CPackConfig.cmake -B build/packages

test-packages: archive deb
	tools/install-packages git curl pkgconf python3
	tests/package/run.sh install archive server_archive deb

# auditwheel adds the libraries that are not on every Linux. Python would call the compiler by
# another name than CMake does, and so miss its cache.
wheel: configure build/venv/requirements.txt
	tools/install-packages patchelf
	rm -rf build/packages/plain build/packages/*.whl
	CXX="$${CXX:-c++}" $(python) -m pip wheel --quiet --no-deps --wheel-dir build/packages/plain .
	packaging/trim-icu build/packages/icu
	LD_LIBRARY_PATH=$(CURDIR)/build/packages/icu \
	  $(python) -m auditwheel repair --wheel-dir build/packages build/packages/plain/*.whl

test-wheel: wheel
	tests/package/wheel.sh build/packages/*.whl

# Both build the last commit anew, as a user's project or pip would.
test-sources: build build/venv/requirements.txt
	tools/install-packages git
	tests/package/run.sh fetch_content
	tests/package/wheel.sh git+file://$(CURDIR)
