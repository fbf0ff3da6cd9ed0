runbench_add_plugin(mlperf plugin.cpp)
target_link_libraries(runbench_plugin_mlperf PRIVATE fmt::fmt)
