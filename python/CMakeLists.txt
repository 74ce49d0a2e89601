# The module holds the whole library and the command line. With no libtensorflow.so of its own to
# find, it cannot be confused with the one of a TensorFlow in the same process.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
  OUTPUT_VARIABLE pybind11_hint OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(pybind11 CONFIG REQUIRED HINTS ${pybind11_hint})

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
Python_add_library(_native MODULE WITH_SOABI ${sources})
anabranch_compile_by_folder(_native)
target_link_libraries(_native PRIVATE pybind11::headers anabranch_commands anabranch_objects)
target_link_options(_native PRIVATE
  LINKER:-Bsymbolic LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_dependencies(_native anabranch_unicode)

if(SKBUILD)
  target_link_libraries(tensorflowlite_c PRIVATE
    -L$<TARGET_FILE_DIR:_native> -l:$<TARGET_FILE_NAME:_native>)
  add_dependencies(tensorflowlite_c _native)
  install(TARGETS tensorflowlite_c DESTINATION anabranch)
  install(TARGETS _native anabranch_media anabranch_unicode DESTINATION anabranch)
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
