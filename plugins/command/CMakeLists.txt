runbench_add_plugin(command
  epochs.cpp launcher.cpp metric_specs.cpp parser.cpp pattern.cpp plugin.cpp value_reader.cpp)
target_link_libraries(runbench_plugin_command PRIVATE runbench_formats PkgConfig::re2)
