runbench_add_plugin(graphcore errors.cpp instances.cpp parser.cpp plugin.cpp records.cpp)
target_link_libraries(runbench_plugin_graphcore PRIVATE runbench_formats)
