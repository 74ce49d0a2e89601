# What the module `unicode` links: ICU's core, and the two tables that it reads, 0.1 MB of 31.

by_pattern(icuuc icu/source/common unicode *.cpp unicode/*.h)
target_compile_definitions(icuuc PRIVATE U_COMMON_IMPLEMENTATION U_STATIC_IMPLEMENTATION)

file(GLOB all_tables ${SOURCES}/icu/source/data/in/icudt*l.dat)
cmake_path(GET all_tables STEM name)
string(REGEX REPLACE "l$" "" entry_point ${name})
find_program(icupkg icupkg PATHS /usr/sbin REQUIRED)
find_program(genccode genccode PATHS /usr/sbin REQUIRED)
file(CONFIGURE OUTPUT kept.txt CONTENT "nfkc.nrm\nnfkc_cf.nrm\n")
add_custom_command(OUTPUT ${name}_dat.c
  COMMAND ${icupkg} --extract kept.txt ${all_tables}
  COMMAND ${icupkg} --add kept.txt new ${name}.dat
  COMMAND ${genccode} ${name}.dat)
add_library(icudata STATIC ${name}_dat.c)
target_link_libraries(icudata PRIVATE icuuc)
target_compile_definitions(icudata PRIVATE ${name}_dat=${entry_point}_dat)
