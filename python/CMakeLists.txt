# The module holds the whole library and the command line. With no libtensorflow.so of its own to
# find, it cannot be confused with the one of a TensorFlow in the same process.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
Python_add_library(_native MODULE ${sources})
anabranch_compile_by_folder(_native)
set_property(TARGET _native PROPERTY SUFFIX .abi3.so)
target_compile_definitions(_native PRIVATE Py_LIMITED_API=0x030b0000)
target_link_libraries(_native PRIVATE anabranch_commands anabranch_objects)
anabranch_export_only(_native ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_dependencies(_native anabranch_unicode)

if(SKBUILD)
  target_link_libraries(tensorflowlite_c PRIVATE
    -L$<TARGET_FILE_DIR:_native> -l:$<TARGET_FILE_NAME:_native>)
  add_dependencies(tensorflowlite_c _native)
  install(TARGETS tensorflowlite_c DESTINATION anabranch)
  install(TARGETS _native anabranch_media anabranch_unicode DESTINATION anabranch)
  if(ANABRANCH_PLATFORM)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/build-${ANABRANCH_PLATFORM}/notices DESTINATION anabranch)
  endif()
else()
  # build/python is then a folder to import from.
  set_property(TARGET _native PROPERTY LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/anabranch)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/anabranch)
  file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} anabranch/*.py)
  foreach(script ${scripts})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${CMAKE_CURRENT_BINARY_DIR}/${script} SYMBOLIC)
  endforeach()
  foreach(module libanabranch_media.so libanabranch_parquet.so libanabranch_unicode.so)
    file(CREATE_LINK ../../lib/${module} ${CMAKE_CURRENT_BINARY_DIR}/anabranch/${module} SYMBOLIC)
  endforeach()
endif()
