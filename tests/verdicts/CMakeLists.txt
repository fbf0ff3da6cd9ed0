runbench_add_tests(verdicts *.cpp)
