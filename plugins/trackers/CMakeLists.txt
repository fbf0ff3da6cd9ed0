runbench_add_plugin(trackers
  csv_log.cpp
  database.cpp
  fields.cpp
  files.cpp
  mlflow.cpp
  plugin.cpp
  recording.cpp
  samples.cpp
  search.cpp
  steps.cpp
  tensorboard.cpp
  trainer_state.cpp
  transformers.cpp
  wandb.cpp)
target_link_libraries(runbench_plugin_trackers PRIVATE Boost::headers fmt::fmt PkgConfig::re2
  PkgConfig::sqlite3 PkgConfig::yaml-cpp)
