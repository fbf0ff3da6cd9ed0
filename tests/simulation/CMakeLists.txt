# The verdicts of made-up nights. `./dev simulate` prints the figures; the test is a small version.
add_library(runbench_nights STATIC histories.cpp machine.cpp nightly.cpp nights.cpp replay.cpp)
target_compile_options(runbench_nights PRIVATE -O2)
target_link_libraries(runbench_nights PUBLIC runbench_objects)

add_executable(simulate_gate gate_main.cpp)
target_link_libraries(simulate_gate PRIVATE runbench_nights runbench_objects)

add_executable(simulate_verdicts main.cpp)
target_link_libraries(simulate_verdicts PRIVATE runbench_nights runbench_objects)

add_executable(simulate_histories history_main.cpp)
target_link_libraries(simulate_histories PRIVATE runbench_nights runbench_objects)

runbench_add_tests(simulation *_test.cpp)
target_link_libraries(simulation_tests PRIVATE runbench_nights runbench_objects)
