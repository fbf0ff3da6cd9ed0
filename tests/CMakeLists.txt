find_package(GTest REQUIRED CONFIG)
include(GoogleTest)

# Tests spend their time in other processes, so optimising them only slows the build.
add_compile_options(-O0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

configure_file(support/directories.hpp.in support/directories.hpp @ONLY)
add_library(runbench_test_support STATIC support/workspace.cpp)
target_include_directories(runbench_test_support PUBLIC . PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(runbench_test_support PUBLIC runbench_formats GTest::gmock_main)

# runbench_add_tests(<name> <source>... [LABEL <label>])
function(runbench_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" LABEL "")
  if(NOT arg_LABEL)
    set(arg_LABEL ${name})
  endif()
  add_executable(${name}_tests ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name}_tests PRIVATE runbench_test_support)
  add_dependencies(${name}_tests runbench_programs)
  gtest_discover_tests(${name}_tests DISCOVERY_TIMEOUT 60 PROPERTIES LABELS ${arg_LABEL})
endfunction()

runbench_add_tests(tft plugins/tft_test.cpp LABEL plugins)
add_subdirectory(stacks)
