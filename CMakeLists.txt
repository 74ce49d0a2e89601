cmake_minimum_required(VERSION 3.25)
project(anabranch VERSION 0.1.0 LANGUAGES C CXX)

option(ANABRANCH_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ANABRANCH_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(ANABRANCH_PYTHON "Build the Python module" OFF)
option(ANABRANCH_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})
option(ANABRANCH_UNITY "Compile each folder as one unit" ON)
set(ANABRANCH_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

include(cmake/options.cmake)
include(cmake/dependencies.cmake)
include(cmake/linking.cmake)
include(cmake/unity.cmake)
add_subdirectory(src/base/os)

# The library's code, as objects: the shared library and the tests of its insides both link them,
# and an archive would drop the files that only register ops.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER sources EXCLUDE REGEX /src/base/os/)
file(GLOB schemas CONFIGURE_DEPENDS src/format/schema/*.proto)
anabranch_compile_schemas(schema_sources ${PROJECT_SOURCE_DIR}/src ${schemas})
anabranch_compile_flatbuffers(schema_sources src tflite/schema)
anabranch_compile_flatbuffers(schema_sources src format/model/jax_export)
add_library(anabranch_objects OBJECT ${sources} ${schema_sources})
anabranch_compile_by_folder(anabranch_objects)
if(anabranch_thread_options)
  set(folders base tensor framework ops/list ops/random ops/state ops/table graph compiler
    dataset ops/queue ops/summary
    runtime/plan runtime/session runtime/eager runtime/model parallel train capi/graph capi/eager capi/ab)
  list(TRANSFORM folders PREPEND src/)
  anabranch_watch_threads_in(anabranch_objects ${folders})
endif()
target_include_directories(anabranch_objects PUBLIC src include)
target_include_directories(anabranch_objects SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(anabranch_objects PUBLIC anabranch_os anabranch_dependencies)
target_compile_definitions(anabranch_objects PRIVATE $<$<PLATFORM_ID:Windows>:TF_COMPILE_LIBRARY>)
if(anabranch_is_elf)
  target_link_options(anabranch_objects INTERFACE LINKER:--wrap=_Znwm,--wrap=_Znam)  # checked_new.cc
endif()
set_property(SOURCE src/capi/common/version.cc PROPERTY COMPILE_DEFINITIONS AB_VERSION="${PROJECT_VERSION}")
# HighwayHash's portable form writes its 64-bit lanes through a pointer to 32-bit ones.
set_property(SOURCE src/format/records/riegeli.cc PROPERTY COMPILE_OPTIONS -fno-strict-aliasing)
# Weights must round to the same steps on every instruction set, and in every lane.
set_property(SOURCE src/compute/narrow/steps.cc PROPERTY COMPILE_OPTIONS -ffp-contract=off)

add_library(tensorflow SHARED)
add_library(anabranch::tensorflow ALIAS tensorflow)
target_link_libraries(tensorflow PRIVATE anabranch_objects)
target_include_directories(tensorflow INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
anabranch_place_library(tensorflow)
anabranch_export_only(tensorflow ${PROJECT_SOURCE_DIR}/src/capi/exports.map)
set(tensorflow_version 2.19.1)
if(anabranch_is_elf)
  # The thread pool's code must stay mapped after a dlclose.
  target_link_options(tensorflow PRIVATE LINKER:-z,nodelete)
  include(cmake/drop_in.cmake)
endif()
add_subdirectory(lite)

# For ops on text. It comes in every package.
anabranch_add_module(unicode modules/unicode.cc)
target_link_libraries(anabranch_unicode PRIVATE need::icu)
add_dependencies(tensorflow anabranch_unicode)

# A project that includes this one gets the libraries alone.
if(SKBUILD)
  add_subdirectory(data)
  add_subdirectory(cli)
elseif(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(data)
  add_subdirectory(cli)
  add_subdirectory(examples)
  add_subdirectory(tools)
  if(NOT WIN32)
    add_subdirectory(modules)
    add_subdirectory(serve)
  endif()
  if(anabranch_is_elf)
    add_subdirectory(bench)
  endif()
endif()

if(ANABRANCH_PYTHON)
  add_subdirectory(python)
endif()

if(ANABRANCH_INSTALL)
  include(cmake/install.cmake)
endif()

if(ANABRANCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
