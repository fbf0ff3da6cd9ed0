runbench_add_plugin(mlperf event.cpp parser.cpp plugin.cpp)
target_link_libraries(runbench_plugin_mlperf PRIVATE runbench_formats)
