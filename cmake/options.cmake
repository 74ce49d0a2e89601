# Compiler and linker settings, as the interface target anabranch_options.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

find_program(ANABRANCH_CCACHE ccache)
if(ANABRANCH_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With relative paths, clones in different folders share their results. So does the wheel's
  # build, for which Python sets a locale.
  set(CMAKE_CXX_COMPILER_LAUNCHER
    env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 CCACHE_SLOPPINESS=locale
    ${ANABRANCH_CCACHE})
endif()

add_library(anabranch_options INTERFACE)
target_compile_options(anabranch_options INTERFACE
  -Wall -Wextra -Wshadow -Wno-sign-compare -Wno-psabi $<$<BOOL:${ANABRANCH_WERROR}>:-Werror>
  -fno-math-errno $<$<PLATFORM_ID:Linux>:-fno-plt> -ffunction-sections -fdata-sections)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 raises these inside the standard library's and Highway's correct code.
  target_compile_options(anabranch_options INTERFACE
    -Wno-restrict -Wno-maybe-uninitialized -Wno-array-bounds -Wno-stringop-overflow)
endif()

# Highway marks its NEON code so, and GCC could then not inline it into std::array's. Nothing calls
# for those instructions, so CPUs without them are served too.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64" AND NOT CMAKE_CXX_FLAGS MATCHES "-m(arch|cpu)=")
  target_compile_options(anabranch_options INTERFACE -march=armv8-a+crypto)
endif()

# As on x86. Scheduling before registers are allotted loads all of a tile's rows at once, and spills.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_compile_options(anabranch_options INTERFACE -fno-schedule-insns)
endif()

if(ANABRANCH_SANITIZE AND NOT ANABRANCH_SANITIZE STREQUAL "thread")
  set(flags -fsanitize=${ANABRANCH_SANITIZE} -fno-sanitize-recover=all)
  if(ANABRANCH_SANITIZE MATCHES "fuzzer")
    list(APPEND flags -fsanitize-recover=undefined -fno-sanitize=function,vptr)
    target_compile_options(anabranch_options INTERFACE -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
      -fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/tests/fuzz/uninstrumented.txt)
  endif()
  target_compile_options(anabranch_options INTERFACE -O1 -g1 -D_GLIBCXX_ASSERTIONS ${flags})
  target_link_options(anabranch_options INTERFACE ${flags})
  if(ANABRANCH_SANITIZE MATCHES "address")
    target_compile_definitions(anabranch_options INTERFACE ANABRANCH_ADDRESS_SANITIZER)
  endif()
elseif(NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
  # -O2 with real vectorisation: -O3 doubles the size and the build time for little speed.
  target_compile_options(anabranch_options INTERFACE
    -O2 -DNDEBUG $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=cheap>)
endif()

# ThreadSanitizer sees the tests and the units that have state which threads share. The others are
# compiled as in a plain build, and so come from the compiler's cache.
set(anabranch_thread_options)
if(ANABRANCH_SANITIZE STREQUAL "thread")
  set(anabranch_thread_options -fsanitize=thread -g1 -UNDEBUG)
  target_link_options(anabranch_options INTERFACE -fsanitize=thread)
endif()

function(anabranch_watch_threads_in target)
  foreach(folder ${ARGN})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_property(SOURCE
      ${PROJECT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_${group}_cxx.cxx
      PROPERTY COMPILE_OPTIONS -O1 ${anabranch_thread_options})
    # Of an inline function the linker keeps the first copy, which must be a watched one.
    target_sources(${target} INTERFACE
      $<FILTER:$<TARGET_OBJECTS:${target}>,INCLUDE,unity_${group}_cxx>)
  endforeach()
endfunction()
