runbench_add_plugin(probe
  job.cpp plugin.cpp)
target_link_libraries(runbench_plugin_probe PRIVATE fmt::fmt)
