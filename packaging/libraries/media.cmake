# What the module `media` links.

by_pattern(exif libexif/libexif libexif *.[ch] */*.c)
file(CONFIGURE OUTPUT exif/config.h CONTENT "#define GETTEXT_PACKAGE \"exif\"\n")
file(CONFIGURE OUTPUT ${prefix}/include/libexif/_stdint.h CONTENT "#include <stdint.h>\n")
target_include_directories(exif PRIVATE
  ${SOURCES}/libexif ${PROJECT_BINARY_DIR}/exif ${prefix}/include)

# Nothing encodes, but libsndfile reads MP3 only if it can write it too.
by_pattern(mp3lame lame lame libmp3lame/*.c include/lame.h)
target_include_directories(mp3lame PRIVATE ${SOURCES}/lame/include)
target_compile_definitions(mp3lame PRIVATE STDC_HEADERS HAVE_STDINT_H ieee754_float32_t=float)

by_cmake(libogg OFF INSTALL_DOCS)
by_cmake(libvorbis AFTER libogg)
by_cmake(flac AFTER libogg OFF BUILD_CXXLIBS BUILD_PROGRAMS BUILD_EXAMPLES BUILD_DOCS
  INSTALL_MANPAGES WITH_STACK_PROTECTOR WITH_ASM)
file(TOUCH ${SOURCES}/opus/opus_buildtype.cmake)  # Its release forgot this file.
by_cmake(opus OFF OPUS_STACK_PROTECTOR WITH OPUS_DISABLE_INTRINSICS=ON)
by_cmake(mpg123 IN ports/cmake OFF BUILD_LIBOUT123 BUILD_PROGRAMS)
if(WIN32)
  set(flac_is_linked_in CMAKE_C_FLAGS=-DFLAC__NO_DLL)
endif()
by_cmake(libsndfile AFTER libvorbis flac opus mpg123 mp3lame
  OFF BUILD_PROGRAMS BUILD_EXAMPLES INSTALL_MANPAGES ENABLE_CPACK
  WITH CMAKE_REQUIRE_FIND_PACKAGE_Opus=ON CMAKE_REQUIRE_FIND_PACKAGE_mpg123=ON ${flac_is_linked_in})
by_cmake(libsoxr OFF BUILD_TESTS WITH_OPENMP WITH_LSR_BINDINGS)

by_pattern(webp libwebp webp src/dec/*.c src/dsp/*.c src/utils/*.c src/webp/*.h)
by_pattern(webpdemux libwebp webp src/demux/*.c src/webp/*.h)
