# What `cmake --install` lays out. Every file finds the others by a relative path, so the tree
# can be moved. The archives and the Debian packages are made from it.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS tensorflow tensorflowlite_c EXPORT anabranch
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET tensorflow_framework)
  install(TARGETS tensorflow_framework)
endif()
set(module_folder $<IF:$<PLATFORM_ID:Windows>,${CMAKE_INSTALL_BINDIR},${CMAKE_INSTALL_LIBDIR}>)
install(TARGETS anabranch_unicode DESTINATION ${module_folder})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)

if(TARGET anabranch)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET anabranch PROPERTY INSTALL_RPATH ${anabranch_origin}/${bin_to_lib})
  install(TARGETS anabranch)
  install(TARGETS anabranch_media DESTINATION ${module_folder})
endif()

# The library's own dependencies are private, so its exported target is the whole configuration.
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/anabranch)
install(EXPORT anabranch NAMESPACE anabranch:: FILE anabranchConfig.cmake
  DESTINATION ${config_folder})
write_basic_package_version_file(anabranchConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/anabranchConfigVersion.cmake DESTINATION ${config_folder})

function(anabranch_install_pkg_config name version)
  file(RELATIVE_PATH to_include
    ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(packaging/library.pc.in pkgconfig/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/pkgconfig/${name}.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
anabranch_install_pkg_config(anabranch ${PROJECT_VERSION})
anabranch_install_pkg_config(tensorflow ${tensorflow_version})
