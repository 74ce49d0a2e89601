# The libraries that a package links statically, for one of packaging/toolchains. They are built
# from Debian's sources in SOURCES, so every system gets the versions and patches that CI tests.
cmake_minimum_required(VERSION 3.25)
project(libraries LANGUAGES C CXX)
include(ExternalProject)

set(prefix ${ANABRANCH_LIBRARIES})
set(flags -O2 -DNDEBUG -ffunction-sections -fdata-sections -w)
list(JOIN flags " " flags_text)
add_compile_options(${flags})
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${prefix}/lib)
find_program(ccache ccache REQUIRED)
set(CMAKE_C_COMPILER_LAUNCHER ${ccache})
set(CMAKE_CXX_COMPILER_LAUNCHER ${ccache})

# by_cmake(SOURCE [IN subfolder] [AFTER library...] [OFF option...] [WITH name=value...])
function(by_cmake name)
  cmake_parse_arguments(PARSE_ARGV 1 "" "" IN "AFTER;OFF;WITH")
  list(TRANSFORM _OFF APPEND =OFF)
  set(settings ${_OFF} ${_WITH} BUILD_SHARED_LIBS=OFF BUILD_TESTING=OFF
    CMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE} CMAKE_POSITION_INDEPENDENT_CODE=ON
    CMAKE_INSTALL_PREFIX=${prefix} CMAKE_INSTALL_LIBDIR:PATH=lib CMAKE_PREFIX_PATH=${prefix}
    CMAKE_BUILD_TYPE=Release CMAKE_C_FLAGS_RELEASE=${flags_text} CMAKE_CXX_FLAGS_RELEASE=${flags_text}
    CMAKE_C_COMPILER_LAUNCHER=${ccache} CMAKE_CXX_COMPILER_LAUNCHER=${ccache})
  list(TRANSFORM settings PREPEND -D)
  ExternalProject_Add(${name} SOURCE_DIR ${SOURCES}/${name}/${_IN} DEPENDS ${_AFTER}
    CMAKE_ARGS --no-warn-unused-cli -Wno-dev ${settings}
    BUILD_COMMAND ${CMAKE_COMMAND} --build . --parallel ${JOBS} USES_TERMINAL_BUILD ON
    LOG_CONFIGURE ON LOG_BUILD ON LOG_INSTALL ON LOG_OUTPUT_ON_FAILURE ON)
endfunction()

# For those that have no CMake files, or whose own would build more than an archive.
# by_pattern(NAME FOLDER HEADERS_FOLDER PATTERN...)
function(by_pattern name folder headers_folder)
  list(TRANSFORM ARGN PREPEND ${SOURCES}/${folder}/)
  file(GLOB files ${ARGN})
  add_library(${name} STATIC ${files})
  target_include_directories(${name} PUBLIC ${SOURCES}/${folder})
  list(FILTER files INCLUDE REGEX "\\.h$")
  file(COPY ${files} DESTINATION ${prefix}/include/${headers_folder})
endfunction()

include(core.cmake)
include(media.cmake)
include(unicode.cmake)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  include(network.cmake)
  add_library(newer_glibc STATIC newer_glibc.c)
else()
  # These have only headers, which are the same for every system.
  file(COPY /usr/include/CLI /usr/include/dlpack /usr/include/eigen3 /usr/include/flatbuffers
    /usr/include/fmt /usr/include/highwayhash /usr/include/hwy /usr/include/nlohmann
    /usr/include/utf8cpp DESTINATION ${prefix}/include)
endif()
