# The server is a module of the command line, and is built if its libraries are installed.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(module_server QUIET IMPORTED_TARGET
    grpc++ openssl prometheus-cpp-core simdjson absl_strings absl_time)
endif()
find_path(module_server_boost boost/url.hpp)  # Of Boost 1.81, whose Beast we need.
find_library(module_server_reflection grpc++_reflection)
if(NOT module_server_FOUND OR NOT module_server_boost)
  message(STATUS "The server is left out: it needs gRPC, OpenSSL, Boost, simdjson and prometheus-cpp")
  return()
endif()

# All that turns requests into runs, which the fuzzers link too.
file(GLOB schemas CONFIGURE_DEPENDS schema/*.proto)
anabranch_compile_schemas(schema_sources ${PROJECT_SOURCE_DIR} ${schemas})
file(GLOB sources CONFIGURE_DEPENDS models/*.cc protocol/*.cc)
add_library(anabranch_protocol STATIC ${sources} ${schema_sources})
anabranch_compile_by_folder(anabranch_protocol)
target_include_directories(anabranch_protocol SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(anabranch_protocol PUBLIC
  anabranch_data protobuf::libprotobuf PkgConfig::module_server)

file(GLOB sources CONFIGURE_DEPENDS *.cc grpc/*.cc http/*.cc run/*.cc)
anabranch_add_module(server ${sources} ${PROJECT_SOURCE_DIR}/src/base/fmt.cc)
anabranch_compile_by_folder(anabranch_server)
target_include_directories(anabranch_server SYSTEM PRIVATE ${module_server_boost})
target_link_libraries(anabranch_server PRIVATE
  anabranch_protocol anabranch::tensorflow ${module_server_reflection} need::re2)
set_target_properties(anabranch_server PROPERTIES INSTALL_RPATH ${anabranch_origin})
if(anabranch_thread_options)
  # If protobuf's headers knew of the sanitizer, their maps would have another layout than its library's.
  target_compile_options(anabranch_protocol PUBLIC
    -O1 ${anabranch_thread_options} -Wno-tsan -U__SANITIZE_THREAD__ -D_GLIBCXX_TSAN=1)
endif()
add_dependencies(anabranch anabranch_server)

# The command line takes Serving's flags under this name.
set(other_name ${PROJECT_BINARY_DIR}/bin/tensorflow_model_server)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(CREATE_LINK anabranch ${other_name} SYMBOLIC)
if(ANABRANCH_INSTALL)
  include(GNUInstallDirs)
  install(TARGETS anabranch_server DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT server)
  install(FILES ${other_name} TYPE BIN COMPONENT server)
endif()
