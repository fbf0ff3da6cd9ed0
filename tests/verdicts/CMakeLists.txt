runbench_add_tests(verdicts *.cpp)
target_link_libraries(verdicts_tests PRIVATE PkgConfig::sqlite3)
