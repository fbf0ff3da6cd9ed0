add_executable(ledger_job ledger_job.cpp)

runbench_add_tests(faults *_test.cpp)
add_dependencies(faults_tests ledger_job runbench_plugin_faulty)
