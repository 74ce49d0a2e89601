# Reading and writing users' data. It is a client of the C ABI, and prints nothing.
find_package(nlohmann_json REQUIRED)
foreach(name minizip webp webpdemux exif sndfile soxr)
  find_library(${name}_library ${name} REQUIRED)
  list(APPEND format_libraries ${${name}_library})
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(anabranch_data STATIC ${sources})
anabranch_compile_by_folder(anabranch_data)
target_include_directories(anabranch_data PUBLIC .. ../include)
target_include_directories(anabranch_data SYSTEM PUBLIC ${FMT_INCLUDE_DIR})
target_link_libraries(anabranch_data
  PUBLIC anabranch_options nlohmann_json::nlohmann_json
  PRIVATE ${format_libraries} ZLIB::ZLIB ${CMAKE_DL_LIBS})
