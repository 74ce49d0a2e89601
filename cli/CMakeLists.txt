# The command line sees only the public headers, so whatever it does, any program can.

# All but main, which the Python package and the fuzzers have their own of.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
add_library(anabranch_commands STATIC ${sources})
anabranch_compile_by_folder(anabranch_commands)
target_link_libraries(anabranch_commands PUBLIC anabranch_data PRIVATE need::cli11)

add_executable(anabranch main.cc ${PROJECT_SOURCE_DIR}/src/base/fmt.cc)
target_link_libraries(anabranch PRIVATE anabranch_commands anabranch::tensorflow)
if(WIN32)
  target_link_options(anabranch PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/windows.manifest)
endif()
