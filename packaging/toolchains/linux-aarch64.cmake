set(CMAKE_SYSTEM_PROCESSOR aarch64)
include(${CMAKE_CURRENT_LIST_DIR}/linux.cmake)

set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

# Debian's packages for ARM stand in for this machine's.
set(ANABRANCH_DEBIAN ${folder}/debian)
set(CMAKE_C_FLAGS_INIT --sysroot=${ANABRANCH_DEBIAN})
set(CMAKE_CXX_FLAGS_INIT --sysroot=${ANABRANCH_DEBIAN})
set(CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)
set(CMAKE_SYSTEM_PREFIX_PATH ${ANABRANCH_DEBIAN}/usr)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${ANABRANCH_DEBIAN})
set(ENV{PKG_CONFIG_LIBDIR}
  ${ANABRANCH_DEBIAN}/usr/lib/aarch64-linux-gnu/pkgconfig:${ANABRANCH_DEBIAN}/usr/share/pkgconfig)
