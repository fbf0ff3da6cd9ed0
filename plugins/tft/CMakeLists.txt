runbench_add_plugin(tft launcher.cpp plugin.cpp)
target_link_libraries(runbench_plugin_tft PRIVATE runbench_formats)
