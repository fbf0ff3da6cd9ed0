runbench_add_plugin(general
  detector.cpp
  end_of_log.cpp
  entries.cpp
  fields.cpp
  format.cpp
  layout.cpp
  meanings.cpp
  parser.cpp
  passes.cpp
  phrases.cpp
  pieces.cpp
  plugin.cpp
  position.cpp
  reading.cpp
  skeleton.cpp
  slot.cpp
  stream.cpp
  streams.cpp
  time_unit.cpp
  unknown_loss.cpp)
target_link_libraries(runbench_plugin_general PRIVATE runbench_formats PkgConfig::re2)
runbench_embed_text(runbench_plugin_general trainers.yaml)
