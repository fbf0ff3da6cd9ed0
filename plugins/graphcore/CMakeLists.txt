runbench_add_plugin(graphcore
  application.cpp launcher.cpp plugin.cpp subnet.cpp)
target_link_libraries(runbench_plugin_graphcore PRIVATE runbench_formats)
