find_package(GTest REQUIRED CONFIG)
include(GoogleTest)

# Tests spend their time in other processes, so optimising them only slows the build.
add_compile_options(-O0)
if(RUNBENCH_SANITIZER)
  add_compile_definitions(RUNBENCH_IS_SANITIZED)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(RUNBENCH_TEST_PYTHON /usr/bin/python3 CACHE FILEPATH
  "The Python for the tests, with jsonschema, pandas and PyYAML. Its folder also gives their tools.")
configure_file(support/directories.hpp.in support/directories.hpp @ONLY)
add_library(runbench_test_support STATIC support/workspace.cpp)
target_include_directories(runbench_test_support PUBLIC . PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(runbench_test_support PUBLIC runbench_formats GTest::gmock_main)

# runbench_add_tests(<name> <glob>... [LABEL <label>] [TIMEOUT <seconds>])
function(runbench_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LABEL;TIMEOUT" "")
  if(NOT arg_LABEL)
    set(arg_LABEL ${name})
  endif()
  set(properties LABELS ${arg_LABEL})
  if(arg_TIMEOUT)
    list(APPEND properties TIMEOUT ${arg_TIMEOUT})
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${arg_UNPARSED_ARGUMENTS})
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE runbench_test_support)
  add_dependencies(${name}_tests runbench_programs)
  gtest_discover_tests(${name}_tests DISCOVERY_TIMEOUT 60 PROPERTIES ${properties})
endfunction()

# Plugins that misbehave, kept off the search path.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
runbench_add_plugin(careless fixtures/careless_plugin.cpp)
runbench_add_plugin(faulty fixtures/faulty_plugin.cpp)
runbench_add_plugin(impostor fixtures/impostor_plugin.cpp)

# The manual's example, with a std::string that the host's code could not read.
runbench_add_plugin(mytrainer ${PROJECT_SOURCE_DIR}/docs/examples/plugin/plugin.cpp)
target_compile_definitions(runbench_plugin_mytrainer PRIVATE _GLIBCXX_USE_CXX11_ABI=0)
runbench_add_plugin(myparser ${PROJECT_SOURCE_DIR}/docs/examples/parser/plugin.cpp)

# Python loads it, so it must not need a sanitizer's runtime.
add_library(cuda_driver MODULE fixtures/cuda_driver.cpp)
set_target_properties(cuda_driver PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/cuda OUTPUT_NAME cuda SUFFIX .so.1)
target_compile_options(cuda_driver PRIVATE -fno-sanitize=all)
target_link_options(cuda_driver PRIVATE -fno-sanitize=all)

runbench_add_tests(unit unit/*.cpp)
target_link_libraries(unit_tests PRIVATE runbench_objects)

runbench_add_tests(library library/library_test.cpp library/saved_runs_test.cpp
  library/sweep_test.cpp)
target_link_libraries(library_tests PRIVATE runbench::core)

runbench_add_tests(cli cli/*.cpp)
add_dependencies(cli_tests cuda_driver runbench_plugin_careless runbench_plugin_myparser
  runbench_plugin_mytrainer runbench_plugin_faulty runbench_plugin_impostor)

foreach(plugin command fms general graphcore mindspeed mlperf probe tft torchtitan trackers)
  runbench_add_tests(${plugin} plugins/${plugin}_*.cpp)
endforeach()
target_link_libraries(trackers_tests PRIVATE PkgConfig::sqlite3)

# The tests of a folder that also has a packages.txt are run only by `./dev test --<folder>`.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

include(support/sanitizers.cmake)

# Some tests run programs from this checkout and then resume. CTest rewrites its own files meanwhile,
# and this tag keeps runbench from taking them for changed inputs.
file(WRITE ${PROJECT_BINARY_DIR}/CACHEDIR.TAG "Signature: 8a477f597d28d172789f06886806bc55\n")
