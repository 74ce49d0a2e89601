# The libraries that every package uses. Each is a target, such as need::png, and those of the
# library itself are together anabranch_dependencies.

include(FetchContent)
option(ANABRANCH_FETCH "Download FarmHash, HighwayHash and Highway 1.0, which conda lacks" OFF)
set(anabranch_missing)

# anabranch_need(NAME DEBIAN_PACKAGE HEADER [LIBRARY...])
function(anabranch_need name package header)
  add_library(need::${name} INTERFACE IMPORTED)
  find_path(ANABRANCH_${name}_HEADERS ${header} PATH_SUFFIXES eigen3 utf8cpp)
  set(found ${ANABRANCH_${name}_HEADERS})
  target_include_directories(need::${name} INTERFACE ${found})
  foreach(library ${ARGN})
    find_library(ANABRANCH_${library}_LIBRARY ${library})
    target_link_libraries(need::${name} INTERFACE ${ANABRANCH_${library}_LIBRARY})
    list(APPEND found ${ANABRANCH_${library}_LIBRARY})
  endforeach()
  if(found MATCHES "-NOTFOUND")
    set(anabranch_missing ${anabranch_missing} ${package} PARENT_SCOPE)
  endif()
endfunction()

# anabranch_fetch(NAME COMMIT SHA256 SUBFOLDER [SOURCE...]), of one of Google's projects.
function(anabranch_fetch name commit sha256 subfolder)
  FetchContent_Declare(${name} URL https://github.com/google/${name}/archive/${commit}.tar.gz
    URL_HASH SHA256=${sha256} SOURCE_SUBDIR none DOWNLOAD_EXTRACT_TIMESTAMP OFF)
  FetchContent_MakeAvailable(${name})
  set(folder ${${name}_SOURCE_DIR}/${subfolder})
  add_library(need::${name} INTERFACE IMPORTED)
  target_include_directories(need::${name} INTERFACE ${folder})
  if(ARGN)
    list(TRANSFORM ARGN PREPEND ${folder}/)
    add_library(anabranch_${name} STATIC ${ARGN})
    target_compile_options(anabranch_${name} PRIVATE -O2)
    target_link_libraries(need::${name} INTERFACE anabranch_${name})
  endif()
endfunction()

find_package(Threads REQUIRED)
# Only protobuf's own configuration knows what its newer versions link.
find_package(Protobuf CONFIG QUIET)
if(NOT TARGET protobuf::protoc)
  find_package(Protobuf MODULE QUIET)
endif()
find_program(ANABRANCH_FLATC flatc)
if(NOT TARGET protobuf::libprotobuf OR NOT TARGET protobuf::protoc)
  list(APPEND anabranch_missing libprotobuf-dev protobuf-compiler)
endif()
if(NOT ANABRANCH_FLATC)
  list(APPEND anabranch_missing flatbuffers-compiler)
endif()

anabranch_need(brotli libbrotli-dev brotli/decode.h brotlidec)
anabranch_need(dlpack libdlpack-dev dlpack/dlpack.h)
anabranch_need(eigen libeigen3-dev Eigen/Core)
anabranch_need(flatbuffers libflatbuffers-dev flatbuffers/flatbuffers.h)
anabranch_need(fmt libfmt-dev fmt/core.h)  # See src/base/fmt.cc.
anabranch_need(icu libicu-dev unicode/normalizer2.h icuuc)
anabranch_need(jpeg libjpeg-dev jpeglib.h jpeg)
anabranch_need(png libpng-dev png.h png16)
anabranch_need(re2 libre2-dev re2/re2.h re2)
anabranch_need(snappy libsnappy-dev snappy.h snappy)
anabranch_need(zlib zlib1g-dev zlib.h z)
if(ANABRANCH_FETCH)
  anabranch_fetch(farmhash 0d859a811870d10f53a594927d0d0b97573ad06d
    18392cf0736e1d62ecbb8d695c31496b6507859e8c75541d7ad0ba092dc52115 src farmhash.cc)
  anabranch_fetch(highway 1.0.3
    566fc77315878473d9a6bd815f7de78c73734acdcb745c3dde8579560ac5440e .)
  anabranch_fetch(highwayhash c13d28517a4db259d738ea4886b1f00352a3cc33
    c0e2b9931fbcce3bfbcd7999c3c114f404ac0f8b89775a5bbccbcaa501868e58 .)
else()
  anabranch_need(farmhash libfarmhash-dev farmhash.h farmhash)
  anabranch_need(highway libhwy-dev hwy/highway.h)  # See src/compute/simd/dispatch.h.
  anabranch_need(highwayhash libhighwayhash-dev highwayhash/highwayhash.h)
endif()
if(PROJECT_IS_TOP_LEVEL)
  anabranch_need(cli11 libcli11-dev CLI/CLI.hpp)
  anabranch_need(exif libexif-dev libexif/exif-data.h exif)
  anabranch_need(json nlohmann-json3-dev nlohmann/json.hpp)
  anabranch_need(minizip libminizip-dev minizip/unzip.h minizip)
  anabranch_need(sndfile libsndfile1-dev sndfile.h sndfile)
  anabranch_need(soxr libsoxr-dev soxr.h soxr)
  anabranch_need(utf8 libutfcpp-dev utf8.h)
  anabranch_need(webp libwebp-dev webp/demux.h webp webpdemux)
endif()
if(ANABRANCH_TESTS)
  anabranch_need(gtest libgtest-dev gtest/gtest.h gtest_main gtest)
endif()

if(anabranch_missing)
  list(JOIN anabranch_missing " " packages)
  # CMake does not wrap a line that starts with a space.
  message(FATAL_ERROR " Some packages are missing. On Debian or Ubuntu run: sudo apt install "
    "${packages}   Elsewhere see docs/installing.md.")
endif()

add_library(anabranch_dependencies INTERFACE)
target_compile_definitions(anabranch_dependencies INTERFACE
  EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
target_link_libraries(anabranch_dependencies INTERFACE Threads::Threads protobuf::libprotobuf)
foreach(name brotli dlpack eigen farmhash flatbuffers fmt highway highwayhash jpeg png re2 snappy zlib)
  target_link_libraries(anabranch_dependencies INTERFACE need::${name})
endforeach()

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
    COMMAND ${ANABRANCH_FLATC} --cpp --scoped-enums -o ${folder} ${schema}
    DEPENDS ${schema})
  set(${result} ${${result}} ${header} PARENT_SCOPE)
endfunction()
