# A folder for each release. docs/compatibility.md says what it holds, and how to add one.
enable_language(C)

file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */calls.yaml)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH release)
  string(MAKE_C_IDENTIFIER release_${release} name)
  set(built ${CMAKE_CURRENT_BINARY_DIR}/${release})
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${built})
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${built})

  add_executable(${name}_program ${release}/program.cpp)
  target_link_libraries(${name}_program PRIVATE runbench::core)
  set_target_properties(${name}_program PROPERTIES OUTPUT_NAME program)

  runbench_add_plugin(${name} ${release}/plugin.cpp)
  set_target_properties(runbench_plugin_${name} PROPERTIES OUTPUT_NAME sdk)

  # It is given no include directory, so it sees its own copy of the C header alone.
  add_library(${name}_table MODULE ${release}/table/plugin.c)
  set_target_properties(${name}_table PROPERTIES OUTPUT_NAME table PREFIX "" C_STANDARD 11)

  add_test(NAME Compatibility.${release}
    COMMAND ${RUNBENCH_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/check.py
      ${release} ${PROJECT_BINARY_DIR})
  set_tests_properties(Compatibility.${release} PROPERTIES LABELS compatibility)
endforeach()

add_test(NAME Compatibility.Matching
  COMMAND ${RUNBENCH_TEST_PYTHON} -B -m doctest ${CMAKE_CURRENT_SOURCE_DIR}/answers.py)
set_tests_properties(Compatibility.Matching PROPERTIES LABELS compatibility)
