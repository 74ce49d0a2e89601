# Reading and writing users' data. It is a client of the C ABI, and prints nothing.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
anabranch_compile_flatbuffers(sources . data/run/metadata)
add_library(anabranch_data STATIC ${sources})
anabranch_compile_by_folder(anabranch_data)
target_include_directories(anabranch_data PUBLIC .. ../include)
target_include_directories(anabranch_data SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(anabranch_data PUBLIC anabranch_os need::fmt need::json
  PRIVATE need::flatbuffers need::minizip need::utf8 need::zlib)

# Unlike most modules, it is always built and comes in every package.
anabranch_add_module(media ../modules/media.cc)
target_link_libraries(anabranch_media PRIVATE need::exif need::sndfile need::soxr need::webp)
add_dependencies(anabranch_data anabranch_media)
