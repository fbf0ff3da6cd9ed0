# `./dev fuzz` runs the targets under libFuzzer. Every build replays their seeds as tests.
add_library(runbench_fuzz_targets OBJECT
  file_targets.cpp format_targets.cpp log_targets.cpp mutation.cpp sandbox.cpp targets.cpp
  tool_targets.cpp trace_target.cpp tracker_targets.cpp)
target_include_directories(runbench_fuzz_targets PUBLIC ..)
target_link_libraries(runbench_fuzz_targets PUBLIC runbench_objects PRIVATE PkgConfig::zlib)
target_compile_definitions(runbench_fuzz_targets
  PRIVATE RUNBENCH_PLUGINS="${RUNBENCH_PRIVATE_DIRECTORY}/plugins")

add_library(runbench_fuzz_entry OBJECT libfuzzer_entry.cpp)
target_link_libraries(runbench_fuzz_entry PRIVATE runbench_fuzz_targets)

add_executable(replay_seeds replay.cpp)
target_link_libraries(replay_seeds PRIVATE runbench_fuzz_targets runbench_objects)
add_dependencies(replay_seeds runbench_plugins)

file(GLOB folders CONFIGURE_DEPENDS seeds/*)
foreach(folder IN LISTS folders)
  cmake_path(GET folder FILENAME name)
  add_test(NAME Seeds.${name} COMMAND replay_seeds ${name} ${folder})
  set_tests_properties(Seeds.${name} PROPERTIES LABELS fuzz)
endforeach()

if(RUNBENCH_SANITIZER STREQUAL address)
  # The linker keeps one copy of each inline function, and it must not be a slow one.
  target_compile_options(runbench_fuzz_targets PRIVATE -O1)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE runbench_fuzz_entry runbench_fuzz_targets runbench_objects)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzer runbench_plugins)
endif()
