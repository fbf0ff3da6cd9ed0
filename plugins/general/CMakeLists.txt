runbench_add_plugin(general
  alternation.cpp
  detector.cpp
  end_of_log.cpp
  entries.cpp
  fields.cpp
  format.cpp
  layout.cpp
  meanings.cpp
  parser.cpp
  phrases.cpp
  pieces.cpp
  plugin.cpp
  position.cpp
  skeleton.cpp
  slot.cpp
  streams.cpp
  unknown_loss.cpp)
target_link_libraries(runbench_plugin_general PRIVATE runbench_formats PkgConfig::re2)
runbench_embed_text(runbench_plugin_general trainers.yaml)
