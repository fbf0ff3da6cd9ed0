runbench_add_plugin(tft checkout.cpp dllogger.cpp launcher.cpp parser.cpp plugin.cpp timing.cpp)
target_link_libraries(runbench_plugin_tft PRIVATE runbench_formats)
