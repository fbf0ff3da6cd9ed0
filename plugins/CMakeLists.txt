set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${RUNBENCH_PRIVATE_DIRECTORY}/plugins)

add_custom_target(runbench_plugins)
foreach(plugin IN ITEMS command fms general graphcore mindspeed mlperf probe tft torchtitan trackers)
  add_subdirectory(${plugin})
  add_dependencies(runbench_plugins runbench_plugin_${plugin})
endforeach()
