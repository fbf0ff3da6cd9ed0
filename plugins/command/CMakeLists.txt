runbench_add_plugin(command
  launcher.cpp pattern.cpp plugin.cpp)
target_link_libraries(runbench_plugin_command PRIVATE runbench_formats PkgConfig::re2)
