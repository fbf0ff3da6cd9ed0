runbench_add_plugin(mindspeed
  baseline.cpp determinism.cpp launcher.cpp plugin.cpp
  reporter.cpp suite.cpp)
target_link_libraries(runbench_plugin_mindspeed PRIVATE runbench_formats PkgConfig::re2)
runbench_embed_text(runbench_plugin_mindspeed determinism_hook.py)
runbench_embed_text(runbench_plugin_mindspeed sitecustomize.py
  FROM ${PROJECT_SOURCE_DIR}/core/src/system)
