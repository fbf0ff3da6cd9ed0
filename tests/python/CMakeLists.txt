# The Python package, over the program in the build tree.
add_test(NAME Python.Package
  COMMAND ${RUNBENCH_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/package_test.py)
set_tests_properties(Python.Package PROPERTIES
  LABELS python
  ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/apps/python
  ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin)
