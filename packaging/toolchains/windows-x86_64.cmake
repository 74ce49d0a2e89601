# Zig's Clang, with libc++ linked in and Windows' own C runtime and threads. MinGW's GCC would
# emulate thread-local variables, and cannot align the stack for AVX.

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(platform windows-x86_64)
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

# CMake wants a file for each tool.
function(zig_tool variable name)
  list(JOIN ARGN " " command)
  set(path ${folder}/tools/${name})
  file(CONFIGURE OUTPUT ${path} CONTENT "#!/bin/sh\nexec '${folder}/zig/ziglang/zig' ${command} \"$@\"\n" @ONLY)
  file(CHMOD ${path} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  set(${variable} ${path} CACHE FILEPATH "")
endfunction()
# Without evex512, the functions that ask for AVX-512 would get only its 256-bit half.
set(target -target x86_64-windows-gnu -mcpu=x86_64+evex512 -fno-sanitize=undefined -g0)
zig_tool(CMAKE_C_COMPILER clang cc ${target})
zig_tool(CMAKE_CXX_COMPILER clang++ c++ ${target})
zig_tool(CMAKE_AR ar ar)
zig_tool(CMAKE_RANLIB ranlib ranlib)
zig_tool(CMAKE_RC_COMPILER rc rc)

set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_SYSTEM_PREFIX_PATH /)
set(ENV{PKG_CONFIG_LIBDIR} ${ANABRANCH_LIBRARIES}/lib/pkgconfig)
