# The kernels and their tests alone, which need no library of the target's. `make test-aarch64`
# builds them with a cross-compiler.
cmake_minimum_required(VERSION 3.25)
project(kernels LANGUAGES C CXX)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)

set(ANABRANCH_WERROR ON)
# The host's linker may not know the target.
set(ANABRANCH_MOLD OFF)
include(${root}/cmake/options.cmake)

# Only these two of the host's headers may be seen.
foreach(library fmt hwy)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
  file(CREATE_LINK /usr/include/${library} ${PROJECT_BINARY_DIR}/include/${library} SYMBOLIC)
endforeach()
set(BUILD_GMOCK OFF)
add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${root}/src/base/*.cc ${root}/src/tensor/*.cc ${root}/src/compute/*.cc)
file(GLOB_RECURSE tests CONFIGURE_DEPENDS ${root}/tests/compute/*.cc)
set_property(SOURCE ${tests} PROPERTY COMPILE_OPTIONS -O1)
add_executable(compute_test ${sources} ${tests} ${root}/tests/support/testing.cc)
target_include_directories(compute_test PRIVATE ${root}/src ${root}/tests)
target_include_directories(compute_test SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/include)
target_link_options(compute_test PRIVATE ${anabranch_checked_new})
target_link_libraries(compute_test PRIVATE anabranch_options gtest_main)
