# tests/ mirrors src/. Each floor and each family of ops is one program and one unit, as most of a
# test's time goes into GoogleTest's headers: tests/format/*/*.cc make format_test, and
# tests/ops/math/*.cc make ops_math_test. Tests run in the project's root.

# Optimising test code costs more time than it saves. Linked last, its option comes last and wins.
add_library(unoptimized INTERFACE)
target_compile_options(unoptimized INTERFACE -O0)

add_library(test_options INTERFACE)
target_include_directories(test_options INTERFACE .)
target_compile_options(test_options INTERFACE ${anabranch_thread_options})
target_link_libraries(test_options INTERFACE anabranch_options need::gtest Threads::Threads unoptimized)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ../src ../include)
anabranch_compile_by_folder(test_support)
target_link_libraries(test_support PUBLIC test_options anabranch_dependencies)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cc)
list(TRANSFORM tests REPLACE "^(ops/[^/]*|[^/]*)/.*" "\\1" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
if(ANABRANCH_PLATFORM)
  # It replaces the library's `new`, which a package keeps private, and asks a newer glibc's heap.
  list(REMOVE_ITEM folders stress)
endif()

foreach(folder ${folders})
  string(REPLACE "/" "_" name ${folder}_test)
  file(GLOB_RECURSE folder_sources CONFIGURE_DEPENDS ${folder}/*.cc ${folder}/*.c)
  list(FILTER folder_sources EXCLUDE REGEX /libfuzzer/)
  add_executable(${name} ${folder_sources})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${ANABRANCH_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  if(folder MATCHES "^(capi|api|cli|lite|stress)")
    # These see only what a user sees: the public headers and the shared library.
    target_link_libraries(${name} PRIVATE test_options tensorflow)
  else()
    target_link_libraries(${name} PRIVATE test_support anabranch_objects)
  endif()
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  if(folder MATCHES "^(compute|property)$" AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    foreach(isa baseline sse4 avx2)
      add_test(NAME ${name}_${isa} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
      set_tests_properties(${name}_${isa} PROPERTIES ENVIRONMENT ANABRANCH_ISA=${isa})
    endforeach()
  endif()
endforeach()

target_link_libraries(lite_test PRIVATE tensorflowlite_c)
target_link_libraries(fuzz_test PRIVATE anabranch_commands anabranch_lite anabranch_protocol)
# These hold the library's code, so they look for modules beside themselves.
foreach(module libanabranch_media.so libanabranch_unicode.so)
  file(CREATE_LINK ../lib/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
endforeach()
add_dependencies(test_support anabranch_unicode)
if(ANABRANCH_SANITIZE MATCHES "fuzzer")
  # Instrumenting the kernels for every instruction set would take longer than all the rest.
  file(GLOB_RECURSE kernels ${PROJECT_SOURCE_DIR}/src/compute/*.cc)
  foreach(kernel ${kernels})
    get_property(is_plain SOURCE ${kernel} DIRECTORY .. PROPERTY UNITY_GROUP)
    if(NOT is_plain)
      set_property(SOURCE ${kernel} DIRECTORY .. PROPERTY COMPILE_OPTIONS
        -Qunused-arguments -march=native -DHWY_COMPILE_ONLY_STATIC -fno-sanitize=undefined,fuzzer-no-link)
    endif()
  endforeach()
  add_executable(fuzzer fuzz/libfuzzer/main.cc fuzz/any_op.cc fuzz/requests.cc fuzz/targets.cc
    fuzz/tokenizers.cc)
  set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(fuzzer anabranch_unicode)
  target_include_directories(fuzzer PRIVATE .)
  target_link_libraries(fuzzer PRIVATE
    anabranch_commands anabranch_lite anabranch_protocol anabranch_objects -fsanitize=fuzzer)
endif()

add_library(odd_plugin MODULE plugins/odd.cc)
add_library(classes_plugin MODULE plugins/classes.cc)
add_library(fake_pjrt_plugin MODULE plugins/fake_pjrt.c)
foreach(plugin odd_plugin classes_plugin fake_pjrt_plugin)
  target_include_directories(${plugin} PRIVATE ../include)
  target_link_libraries(${plugin} PRIVATE anabranch_options)
endforeach()

foreach(test capi_test cli_test)
  target_compile_definitions(${test} PRIVATE
    ANABRANCH_PROGRAM="$<TARGET_FILE:anabranch>" CLIP_ROWS="$<TARGET_FILE:clip_rows>"
    CAP_RELU="$<TARGET_FILE:cap_relu>" ODD_PLUGIN="$<TARGET_FILE:odd_plugin>"
    CLASSES_PLUGIN="$<TARGET_FILE:classes_plugin>")
  add_dependencies(${test} anabranch clip_rows cap_relu odd_plugin classes_plugin)
endforeach()

foreach(program layouts reload)
  add_executable(abi_${program} abi/${program}.c)
  target_include_directories(abi_${program} PRIVATE ../include)
  target_link_libraries(abi_${program} PRIVATE anabranch_options ${CMAKE_DL_LIBS})
endforeach()
add_test(NAME abi_is_as_released
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/abi/check $<TARGET_FILE:abi_layouts> $<TARGET_FILE:tensorflow>
    $<TARGET_FILE:tensorflowlite_c>)
add_test(NAME abi_reload COMMAND abi_reload $<TARGET_FILE:tensorflow>
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

if(TARGET stress_test)
  add_test(NAME abi_is_tested
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/abi/check-tested $<TARGET_FILE:capi_test> $<TARGET_FILE:api_test>
      $<TARGET_FILE:cli_test> $<TARGET_FILE:stress_test> $<TARGET_FILE:odd_plugin> $<TARGET_FILE:clip_rows>
      $<TARGET_FILE:cap_relu> $<TARGET_FILE:use_plugins> $<TARGET_FILE:logging_device>
      $<TARGET_FILE:lite_test>)
endif()

add_test(NAME two_hosts WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMAND env ANABRANCH=$<TARGET_FILE:anabranch> tests/cluster/two-hosts tests/cluster/listening.sh)
set_tests_properties(two_hosts PROPERTIES SKIP_RETURN_CODE 77)

# CTest's own PASS_REGULAR_EXPRESSION would ignore the exit status.
function(anabranch_add_example_test name pattern program)
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND tests/support/prints ${pattern} $<TARGET_FILE:${program}> ${ARGN})
endfunction()
anabranch_add_example_test(plugins_example "^1 2 0 6 4 4 4 4$"
  use_plugins $<TARGET_FILE:clip_rows> $<TARGET_FILE:cap_relu>)
anabranch_add_example_test(device_example "^AddV2 of 2 inputs.Mul of 2 inputs.36$" logging_device)
anabranch_add_example_test(digits_example "accuracy (9[7-9]|100)" classify_digits)
anabranch_add_example_test(training_example "accuracy (9[7-9]|100)" train_digits)

if(ANABRANCH_PYTHON)
  set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python PYTHONDONTWRITEBYTECODE=1
    CLIP_ROWS=$<TARGET_FILE:clip_rows>)
  if(ANABRANCH_SANITIZE)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so
      OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
    # Python frees little at its end, so the tests count the bytes in use themselves.
    list(APPEND environment LD_PRELOAD=${asan}:libstdc++.so.6 ASAN_OPTIONS=detect_leaks=0)
  endif()
  add_test(NAME python_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND env ${environment} ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider tests/python)
  add_test(NAME pjrt_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND env ${environment} ANABRANCH=$<TARGET_FILE:anabranch> SANITIZE=${ANABRANCH_SANITIZE}
      FAKE_PLUGIN=$<TARGET_FILE:fake_pjrt_plugin> OTHER_LIBRARY=$<TARGET_FILE:tensorflow>
      ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider tests/pjrt)
  add_test(NAME files_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND env ANABRANCH=$<TARGET_FILE:anabranch> SANITIZE=${ANABRANCH_SANITIZE}
      ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider tests/files)
  add_test(NAME fuzz_seeds WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${Python_EXECUTABLE} -B tests/fuzz/run.py ${PROJECT_BINARY_DIR} --seeds)
endif()

if(TARGET anabranch_server AND Python_EXECUTABLE)
  add_test(NAME serve_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND env ANABRANCH=$<TARGET_FILE:anabranch> SANITIZE=${ANABRANCH_SANITIZE}
      ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider tests/serve)
endif()

# If this fails, run `make docs`.
add_test(NAME ops_doc_is_current COMMAND sh -c "$<TARGET_FILE:list_ops> | diff docs/ops.md -"
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
