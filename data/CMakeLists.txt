# Reading and writing users' data. It is a client of the C ABI, and prints nothing.
find_package(nlohmann_json REQUIRED)
find_library(MINIZIP_LIBRARY minizip REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(anabranch_data STATIC ${sources})
anabranch_compile_by_folder(anabranch_data)
target_include_directories(anabranch_data PUBLIC .. ../include)
target_include_directories(anabranch_data SYSTEM PUBLIC ${FMT_INCLUDE_DIR})
target_link_libraries(anabranch_data
  PUBLIC anabranch_options nlohmann_json::nlohmann_json PRIVATE ${MINIZIP_LIBRARY} ZLIB::ZLIB)
