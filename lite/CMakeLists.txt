# TFLite's C interface. It is a client of the C ABI, and reads only the file's ports itself.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(anabranch_lite OBJECT ${sources})
anabranch_compile_by_folder(anabranch_lite)
target_include_directories(anabranch_lite PRIVATE .. ../include)
target_include_directories(anabranch_lite SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(anabranch_lite PUBLIC anabranch_os PRIVATE need::flatbuffers)
target_compile_definitions(anabranch_lite PRIVATE $<$<PLATFORM_ID:Windows>:TFL_COMPILE_LIBRARY>)
add_dependencies(anabranch_lite anabranch_objects)  # For the file's schema.

add_library(tensorflowlite_c SHARED)
add_library(anabranch::tensorflowlite_c ALIAS tensorflowlite_c)
target_link_libraries(tensorflowlite_c PRIVATE anabranch_lite)
target_include_directories(tensorflowlite_c INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
anabranch_place_library(tensorflowlite_c)
anabranch_export_only(tensorflowlite_c ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tensorflowlite_c PROPERTIES INSTALL_RPATH "${anabranch_origin}")
# In the wheel, the Python module is the library.
if(NOT SKBUILD)
  target_link_libraries(tensorflowlite_c PRIVATE tensorflow)
endif()
