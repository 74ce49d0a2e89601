# The libraries that the product uses, as the interface target anabranch_dependencies.
# tools/install-packages installs them.

find_package(Threads REQUIRED)
find_package(Protobuf REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
find_library(BROTLI_LIBRARY brotlidec REQUIRED)
find_library(SNAPPY_LIBRARY snappy REQUIRED)
find_library(RE2_LIBRARY re2 REQUIRED)
find_library(FARMHASH_LIBRARY farmhash REQUIRED)
find_program(FLATC flatc REQUIRED)
# Only the headers of these are used: see src/base/fmt.cc and src/compute/simd/dispatch.h.
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
find_path(FMT_INCLUDE_DIR fmt/core.h REQUIRED)
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
find_path(HIGHWAYHASH_INCLUDE_DIR highwayhash/highwayhash.h REQUIRED)

add_library(anabranch_dependencies INTERFACE)
target_include_directories(anabranch_dependencies SYSTEM INTERFACE
  ${DLPACK_INCLUDE_DIR} ${FLATBUFFERS_INCLUDE_DIR} ${FMT_INCLUDE_DIR} ${HIGHWAY_INCLUDE_DIR}
  ${HIGHWAYHASH_INCLUDE_DIR})
target_compile_definitions(anabranch_dependencies INTERFACE
  EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
target_link_libraries(anabranch_dependencies INTERFACE
  Threads::Threads protobuf::libprotobuf Eigen3::Eigen JPEG::JPEG PNG::PNG ${SNAPPY_LIBRARY}
  ${BROTLI_LIBRARY} ${RE2_LIBRARY} ${FARMHASH_LIBRARY} ZLIB::ZLIB ${CMAKE_DL_LIBS})

# Runs protoc on schemas under `root`. They are included by their paths from there, with ".pb.h".
function(anabranch_compile_schemas result root)
  set(folder ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${folder})
  set(sources)
  foreach(schema ${ARGN})
    file(RELATIVE_PATH stem ${root} ${schema})
    string(REGEX REPLACE "\\.proto$" "" stem ${stem})
    add_custom_command(
      OUTPUT ${folder}/${stem}.pb.cc ${folder}/${stem}.pb.h
      COMMAND protobuf::protoc -I ${root} --cpp_out=${folder} ${schema}
      DEPENDS ${ARGN})
    set_property(SOURCE ${folder}/${stem}.pb.cc PROPERTY COMPILE_OPTIONS -w)
    list(APPEND sources ${folder}/${stem}.pb.cc)
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Runs flatc on src/<stem>.fbs. It is included as "<stem>_generated.h", and added to the list `result`.
function(anabranch_compile_flatbuffers result root stem)
  set(schema ${PROJECT_SOURCE_DIR}/${root}/${stem}.fbs)
  set(header ${PROJECT_BINARY_DIR}/generated/${stem}_generated.h)
  cmake_path(GET header PARENT_PATH folder)
  add_custom_command(
    OUTPUT ${header}
    COMMAND ${FLATC} --cpp --scoped-enums -o ${folder} ${schema}
    DEPENDS ${schema})
  set(${result} ${${result}} ${header} PARENT_SCOPE)
endfunction()
