runbench_add_tests(why *.cpp)
target_link_libraries(why_tests PRIVATE runbench_objects)
