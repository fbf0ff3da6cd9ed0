# Tests against real sshd, rsync, Open MPI, Slurm and podman. Only `./dev test --cluster` runs them.
runbench_add_tests(cluster *.cpp)
target_link_libraries(cluster_tests PRIVATE runbench_stack_support)
