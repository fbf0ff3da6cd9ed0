# A test for each page of the manual that has marked examples.
file(GLOB_RECURSE pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/docs/*.md)
list(FILTER pages EXCLUDE REGEX ^docs/examples/)
# These compile against an installation, so tests/package follows them.
list(REMOVE_ITEM pages docs/installing.md docs/reference/library.md docs/tasks/write-a-plugin.md)

foreach(page IN ITEMS README.md ${pages})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${page})
  file(STRINGS ${PROJECT_SOURCE_DIR}/${page} marks REGEX "^ *<!-- example")
  if(NOT marks)
    continue()
  endif()
  add_test(NAME Manual.${page}
    COMMAND ${RUNBENCH_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/run_examples.py
      ${PROJECT_SOURCE_DIR}/${page} $<TARGET_FILE_DIR:runbench_cli>)
  set_tests_properties(Manual.${page} PROPERTIES LABELS docs)
endforeach()

add_test(NAME Manual.Links COMMAND ${RUNBENCH_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/check_links.py)
set_tests_properties(Manual.Links PROPERTIES LABELS docs)

add_test(NAME Manual.Layers COMMAND ${RUNBENCH_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/check_layers.py)
set_tests_properties(Manual.Layers PROPERTIES LABELS docs)
