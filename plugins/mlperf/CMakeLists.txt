runbench_add_plugin(mlperf parser.cpp plugin.cpp)
target_link_libraries(runbench_plugin_mlperf PRIVATE fmt::fmt)
