cmake_minimum_required(VERSION 3.25)
project(runbench VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Launches training benchmarks, reads their logs, and judges changes")

option(RUNBENCH_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(RUNBENCH_INSTALL "Generate the rules that install runbench" ${PROJECT_IS_TOP_LEVEL})
option(RUNBENCH_PORTABLE "Install the libraries of the conda environment too" OFF)

include(cmake/settings.cmake)
include(cmake/dependencies.cmake)
include(cmake/embed_text.cmake)
include(cmake/runbench_add_plugin.cmake)

add_subdirectory(core)
add_subdirectory(plugins)
add_subdirectory(apps)

if(RUNBENCH_INSTALL)
  include(cmake/install.cmake)
endif()
if(RUNBENCH_INSTALL AND PROJECT_IS_TOP_LEVEL)
  include(cmake/packages.cmake)
endif()

if(RUNBENCH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
