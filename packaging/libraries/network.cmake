# What the modules for clusters and serving link.

by_cmake(abseil WITH CMAKE_CXX_STANDARD=17)
add_library(protobuf_gzip STATIC ${SOURCES}/protobuf/src/google/protobuf/io/gzip_stream.cc)
target_compile_definitions(protobuf_gzip PRIVATE HAVE_ZLIB)
target_include_directories(protobuf_gzip PRIVATE ${SOURCES}/protobuf/src)
by_cmake(simdjson OFF SIMDJSON_DEVELOPER_MODE)
by_cmake(prometheus-cpp OFF ENABLE_PULL ENABLE_PUSH ENABLE_TESTING USE_THIRDPARTY_LIBRARIES)

# Debian's own archives of these fit in a shared library, and gRPC takes long to build. MPI stays
# the system's, which is the one that knows its network.
set(debian ${ANABRANCH_DEBIAN}/usr/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
foreach(name address_sorting cares crypto gpr grpc grpc++ grpc++_reflection gtest gtest_main ssl upb)
  file(COPY ${debian}/lib${name}.a DESTINATION ${prefix}/lib)
endforeach()
file(CREATE_LINK ${debian}/openmpi/lib/libmpi.so ${prefix}/lib/libmpi.so SYMBOLIC)
file(CREATE_LINK ${debian}/libmpich.so ${prefix}/lib/libmpich.so SYMBOLIC)
