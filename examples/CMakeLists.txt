foreach(verb classify train)
  add_executable(${verb}_digits digits/${verb}.cc)
  target_link_libraries(${verb}_digits PRIVATE anabranch::tensorflow anabranch_options)
endforeach()

# On Linux a plugin names no library. It finds TensorFlow's functions in the process that loads it.
foreach(plugin clip_rows cap_relu)
  add_library(${plugin} MODULE extending/${plugin}.cc)
  target_include_directories(${plugin} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${plugin} PRIVATE anabranch_options
    $<$<NOT:$<PLATFORM_ID:Linux>>:anabranch::tensorflow>)
endforeach()

foreach(program use_plugins logging_device)
  add_executable(${program} extending/${program}.c)
  target_link_libraries(${program} PRIVATE anabranch::tensorflow anabranch_options)
endforeach()
