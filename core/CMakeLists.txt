# The header-only SDK: all that a plugin needs.
add_library(runbench_sdk INTERFACE)
add_library(runbench::plugin ALIAS runbench_sdk)
target_include_directories(runbench_sdk INTERFACE include)
target_compile_features(runbench_sdk INTERFACE cxx_std_20)

# Private. The bundled plugins and programs link it statically.
add_library(runbench_formats STATIC
  src/formats/csv.cpp
  src/formats/csv_reader.cpp
  src/formats/differences.cpp
  src/formats/files.cpp
  src/formats/json.cpp
  src/formats/shell.cpp
  src/formats/text.cpp
  src/formats/text_table.cpp
  src/formats/tree.cpp
  src/formats/unicode.cpp
  src/formats/units.cpp
  src/formats/yaml.cpp)
target_include_directories(runbench_formats PUBLIC src)
target_link_libraries(runbench_formats
  PUBLIC runbench::plugin fmt::fmt
  PRIVATE PkgConfig::yaml-cpp PkgConfig::RapidJSON)
# So that a plugin takes only what it calls, and needs yaml-cpp only if it reads YAML.
set_source_files_properties(src/formats/yaml.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Objects, so that the unit tests can reach what the shared library hides.
add_library(runbench_objects OBJECT
  src/system/bindings.cpp
  src/system/environment.cpp
  src/system/installation.cpp
  src/system/process.cpp
  src/system/python.cpp
  src/system/secrets.cpp
  src/devices/ascend.cpp
  src/devices/nvidia.cpp
  src/devices/pool.cpp
  src/devices/vendor.cpp
  src/host/catalog.cpp
  src/host/contract.cpp
  src/host/loaded_plugin.cpp
  src/host/registry.cpp
  src/host/shared_object.cpp
  src/measure/aggregate.cpp
  src/measure/bare_log.cpp
  src/measure/causes.cpp
  src/measure/collector.cpp
  src/measure/line_splitter.cpp
  src/measure/log_file.cpp
  src/measure/log_reader.cpp
  src/measure/metrics.cpp
  src/measure/outcome.cpp
  src/measure/series.cpp
  src/measure/telemetry.cpp
  src/suite/gates.cpp
  src/suite/matrix.cpp
  src/suite/options.cpp
  src/suite/placeholders.cpp
  src/suite/planner.cpp
  src/suite/policy.cpp
  src/suite/selection.cpp
  src/suite/settings.cpp
  src/suite/suite.cpp
  src/suite/surroundings.cpp
  src/store/baseline_file.cpp
  src/store/directory_lock.cpp
  src/store/read.cpp
  src/store/result_directory.cpp
  src/store/run_directory.cpp
  src/store/run_reader.cpp
  src/store/sources.cpp
  src/store/stored_document.cpp
  src/judge/caveats.cpp
  src/judge/compare.cpp
  src/judge/curves.cpp
  src/judge/gate_choice.cpp
  src/judge/pairing.cpp
  src/judge/verdicts.cpp
  src/report/csv.cpp
  src/report/json.cpp
  src/report/overview.cpp
  src/report/plugin_files.cpp
  src/report/report.cpp
  src/report/terminal.cpp
  src/report/terminal_comparison.cpp
  src/report/terminal_plan.cpp
  src/report/terminal_table.cpp
  src/report/terminal_text.cpp
  src/launch/command_script.cpp
  src/launch/free_port.cpp
  src/launch/local_executor.cpp
  src/launch/packer.cpp
  src/launch/preflight.cpp
  src/launch/provenance.cpp
  src/launch/run.cpp
  src/launch/runner.cpp
  src/launch/sampler.cpp
  src/launch/scheduler.cpp
  src/launch/supervisor.cpp)
target_link_libraries(runbench_objects
  PUBLIC runbench_formats Threads::Threads ${CMAKE_DL_LIBS}
  PRIVATE Boost::headers PkgConfig::re2)
target_compile_definitions(runbench_objects PRIVATE RUNBENCH_VERSION="${PROJECT_VERSION}")
runbench_unity_by_folder(runbench_objects)

add_library(runbench_core SHARED)
add_library(runbench::core ALIAS runbench_core)
target_link_libraries(runbench_core PUBLIC runbench::plugin PRIVATE runbench_objects)
set_target_properties(runbench_core PROPERTIES OUTPUT_NAME runbench SOVERSION 0)
