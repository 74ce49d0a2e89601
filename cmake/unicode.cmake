# The module `unicode`, which the library loads for ops on text. It comes in every package.
find_package(ICU REQUIRED COMPONENTS uc)

add_library(anabranch_unicode MODULE modules/unicode.cc)
target_include_directories(anabranch_unicode PRIVATE src)
target_link_libraries(anabranch_unicode PRIVATE anabranch_options ICU::uc)
set_property(TARGET anabranch_unicode PROPERTY LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(tensorflow anabranch_unicode)
