# Not built by default: cmake --build build --target bench_kernels
add_executable(bench_kernels EXCLUDE_FROM_ALL kernels.cc)
target_include_directories(bench_kernels PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_kernels PRIVATE anabranch_objects)

foreach(name compiling train)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${name}.cc)
  target_link_libraries(bench_${name} PRIVATE anabranch::tensorflow anabranch_options)
endforeach()

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(module_bench QUIET IMPORTED_TARGET ompi-c)
endif()
if(module_bench_FOUND)
  add_executable(bench_all_reduce EXCLUDE_FROM_ALL all_reduce.cc)
  target_compile_definitions(bench_all_reduce PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(bench_all_reduce PRIVATE
    anabranch::tensorflow anabranch_options PkgConfig::module_bench)
endif()
