# What the dynamic loader needs to start, on our library, a program that was linked with
# TensorFlow's: the same file names, and each function under the ELF version that it asks for.

set(aliases ${PROJECT_BINARY_DIR}/generated/aliases.c)
set(capi_objects $<FILTER:$<TARGET_OBJECTS:anabranch_objects>,INCLUDE,src[/_]capi>)
add_custom_command(
  OUTPUT ${aliases}
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${capi_objects}" -DOUTPUT=${aliases}
          -P ${CMAKE_CURRENT_LIST_DIR}/write_aliases.cmake
  DEPENDS anabranch_objects ${capi_objects} ${CMAKE_CURRENT_LIST_DIR}/write_aliases.cmake
  VERBATIM)
target_sources(tensorflow PRIVATE ${aliases})
# The aliases are resolved while the program loads, before a sanitizer's runtime is ready.
set_property(SOURCE ${aliases} PROPERTY COMPILE_OPTIONS -fno-sanitize=all)

# TensorFlow splits its functions over two libraries, and programs name both. Our second one holds
# no code: it declares the versions and loads the first, where the loader then finds everything.
file(CONFIGURE OUTPUT generated/empty.c CONTENT "typedef int not_empty;\n")
add_library(tensorflow_framework SHARED ${PROJECT_BINARY_DIR}/generated/empty.c)
target_link_libraries(tensorflow_framework PRIVATE tensorflow)
target_link_options(tensorflow_framework PRIVATE LINKER:--no-as-needed)
set_target_properties(tensorflow_framework PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)

anabranch_place_library(tensorflow_framework)
anabranch_export_only(tensorflow_framework ${PROJECT_SOURCE_DIR}/src/capi/exports.map)
set_target_properties(tensorflow tensorflow_framework PROPERTIES
  VERSION ${tensorflow_version} SOVERSION 2)
