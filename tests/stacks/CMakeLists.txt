# Tests of real Python software. They are built with the rest, so that they are always linted, but
# only `./dev test --stacks` installs their environments and runs them.
add_library(runbench_stack_support STATIC stack.cpp)
target_link_libraries(runbench_stack_support PUBLIC runbench_test_support)

file(GLOB ci_sources CONFIGURE_DEPENDS *_test.cpp)
runbench_add_tests(stacks ${ci_sources})
target_link_libraries(stacks_tests PRIVATE runbench_stack_support)

file(GLOB on_demand_sources CONFIGURE_DEPENDS *_on_demand.cpp)
runbench_add_tests(stacks_on_demand ${on_demand_sources})
target_link_libraries(stacks_on_demand_tests PRIVATE runbench_stack_support)
