cmake_minimum_required(VERSION 3.25)
project(mytrainer LANGUAGES CXX)

find_package(runbench REQUIRED)
runbench_add_plugin(mytrainer plugin.cpp)
install(TARGETS runbench_plugin_mytrainer DESTINATION ${runbench_PLUGIN_DIR})

enable_testing()
set(arguments $<TARGET_FILE:runbench_plugin_mytrainer> ${PROJECT_SOURCE_DIR}/sample.log)
add_test(NAME keeps_the_contract COMMAND runbench::cli plugins check ${arguments})
add_test(NAME reads_the_sample COMMAND runbench::cli parse --plugin ${arguments} --format json)
set_tests_properties(reads_the_sample PROPERTIES PASS_REGULAR_EXPRESSION "\"value\": 12300,")
