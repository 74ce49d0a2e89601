# What the library and the command line link.

by_pattern(z zlib "" *.c zconf.h zlib.h)
target_compile_definitions(z PRIVATE HAVE_UNISTD_H _LARGEFILE64_SOURCE)
by_pattern(minizip zlib/contrib/minizip minizip ioapi.[ch] unzip.[ch] zip.[ch])
target_link_libraries(minizip PRIVATE z)
by_pattern(brotlidec brotli/c brotli common/*.c dec/*.c include/brotli/*.h)
target_include_directories(brotlidec PRIVATE ${SOURCES}/brotli/c/include)
by_pattern(farmhash farmhash/src "" farmhash.cc farmhash.h)
by_pattern(snappy snappy "" snappy.cc snappy.h snappy-sinksource.* snappy-stubs-internal.cc)
block()
  set(HAVE_SYS_UIO_H_01 "__has_include(<sys/uio.h>)")
  configure_file(${SOURCES}/snappy/snappy-stubs-public.h.in ${prefix}/include/snappy-stubs-public.h)
endblock()
target_include_directories(snappy PRIVATE ${prefix}/include)
target_compile_definitions(snappy PRIVATE HAVE_BUILTIN_CTZ HAVE_BUILTIN_EXPECT)

by_cmake(protobuf OFF protobuf_BUILD_TESTS protobuf_BUILD_PROTOC_BINARIES protobuf_WITH_ZLIB)
# Debian leaves out the tables that can be generated.
execute_process(COMMAND make --quiet -C ${SOURCES}/re2 REBUILD_TABLES=1
  re2/perl_groups.cc re2/unicode_casefold.cc re2/unicode_groups.cc COMMAND_ERROR_IS_FATAL ANY)
by_cmake(re2 OFF RE2_BUILD_TESTING)
by_cmake(libjpeg-turbo OFF ENABLE_SHARED WITH_TURBOJPEG WITH REQUIRE_SIMD=ON)
by_cmake(libpng1.6 AFTER z OFF PNG_SHARED PNG_TESTS PNG_EXECUTABLES
  WITH ZLIB_INCLUDE_DIR=${prefix}/include)
