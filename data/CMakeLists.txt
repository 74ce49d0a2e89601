# Reading and writing users' data. It is a client of the C ABI, and prints nothing.
find_package(nlohmann_json REQUIRED)
find_library(MINIZIP_LIBRARY minizip REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
anabranch_compile_flatbuffers(sources . data/run/metadata)
add_library(anabranch_data STATIC ${sources})
anabranch_compile_by_folder(anabranch_data)
target_include_directories(anabranch_data PUBLIC .. ../include)
target_include_directories(anabranch_data SYSTEM PUBLIC ${FMT_INCLUDE_DIR})
target_include_directories(anabranch_data SYSTEM
  PRIVATE ${FLATBUFFERS_INCLUDE_DIR} ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(anabranch_data
  PUBLIC anabranch_options nlohmann_json::nlohmann_json
  PRIVATE ${MINIZIP_LIBRARY} ZLIB::ZLIB ${CMAKE_DL_LIBS})

# Unlike the other modules, it is always built and comes in every package.
add_library(anabranch_media MODULE ../modules/media.cc)
target_include_directories(anabranch_media PRIVATE ..)
target_link_libraries(anabranch_media PRIVATE anabranch_options)
foreach(name exif sndfile soxr webp webpdemux)
  find_library(${name}_library ${name} REQUIRED)
  target_link_libraries(anabranch_media PRIVATE ${${name}_library})
endforeach()
set_property(TARGET anabranch_media PROPERTY LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(anabranch_data anabranch_media)
