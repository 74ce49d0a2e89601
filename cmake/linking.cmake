# How libraries are linked and laid out on each system.

if(WIN32)
  # Windows finds a program's libraries beside it. MSVC looks for NAME.lib.
  set(anabranch_library_folder ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_SHARED_LIBRARY_PREFIX "")
  set(CMAKE_SHARED_MODULE_PREFIX "")
  set(CMAKE_IMPORT_LIBRARY_PREFIX "")
  set(CMAKE_IMPORT_LIBRARY_SUFFIX .lib)
  target_link_options(anabranch_options INTERFACE LINKER:--gc-sections -Wl,--build-id=fast -s)
elseif(APPLE)
  set(anabranch_library_folder ${PROJECT_BINARY_DIR}/lib)
  set(anabranch_origin @loader_path)
  target_link_options(anabranch_options INTERFACE LINKER:-dead_strip)
else()
  set(anabranch_library_folder ${PROJECT_BINARY_DIR}/lib)
  set(anabranch_origin $ORIGIN)
  set(anabranch_is_elf ON)
  target_link_options(anabranch_options INTERFACE
    LINKER:--gc-sections LINKER:--as-needed LINKER:--build-id)
  find_program(ANABRANCH_MOLD mold)
  if(ANABRANCH_MOLD AND NOT ANABRANCH_PLATFORM)
    target_link_options(anabranch_options INTERFACE -fuse-ld=mold)
  endif()
endif()

# A package's archives also need one another, in an order that its linker does not mind.
if(ANABRANCH_PLATFORM)
  file(GLOB archives ${ANABRANCH_LIBRARIES}/lib/*.a)
  list(FILTER archives EXCLUDE REGEX "gtest|-lite")
  target_link_libraries(anabranch_options INTERFACE ${archives})
  if(WIN32)
    target_compile_definitions(anabranch_options INTERFACE U_STATIC_IMPLEMENTATION)
    target_link_libraries(anabranch_options INTERFACE shlwapi)  # For mpg123.
  else()
    target_link_libraries(anabranch_options INTERFACE dl m rt)
  endif()
endif()

# Of a library with a version script: it exports only what that names, and its calls stay within it.
function(anabranch_export_only target script)
  if(anabranch_is_elf)
    target_link_options(${target} PRIVATE
      LINKER:-Bsymbolic-functions LINKER:--version-script=${script})
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
  endif()
endfunction()

# A symbol that the package's old glibc lacks must fail the link, and not a user's program.
function(anabranch_place_library target)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${anabranch_library_folder})
  if(ANABRANCH_PLATFORM AND anabranch_is_elf)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()

# A module, which is loaded from beside the library.
function(anabranch_add_module name)
  add_library(anabranch_${name} MODULE ${ARGN})
  target_include_directories(anabranch_${name} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(anabranch_${name} PRIVATE anabranch_options)
  anabranch_place_library(anabranch_${name})
endfunction()
