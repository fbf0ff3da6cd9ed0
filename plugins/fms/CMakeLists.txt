runbench_add_plugin(fms
  alignment.cpp
  arguments.cpp
  experiment_directory.cpp
  launcher.cpp
  metrics.cpp
  plugin.cpp
  python_values.cpp
  reference.cpp
  reporters.cpp
  scenarios.cpp)
target_link_libraries(runbench_plugin_fms PRIVATE runbench_formats PkgConfig::re2)
runbench_embed_text(runbench_plugin_fms runbench_fms_prepare.py)
