# Debian's compiler and headers, so that the code is that of a plain build, linked with glibc 2.28
# and a C++ runtime of its own.

set(CMAKE_SYSTEM_NAME Linux)
set(platform linux-${CMAKE_SYSTEM_PROCESSOR})
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

set(glibc ${folder}/glibc)
set(flags "--sysroot=${glibc} -B${glibc}/usr/lib64 -L${glibc}/usr/lib64 -L${glibc}/lib64")
string(APPEND flags " -B/usr/libexec/mold -static-libstdc++ -static-libgcc -pthread")
string(APPEND flags " -Wl,--exclude-libs,ALL")
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT ${flags})
endforeach()
