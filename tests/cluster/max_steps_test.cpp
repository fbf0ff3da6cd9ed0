// --max-steps ends a job on another host, and on every node of a Slurm job.
#include "cluster/cluster.hpp"

namespace runbench::test {
namespace {

class CappedElsewhere : public Cluster {
 protected:
  /// Only the first node logs steps. Every node fails loudly when it is ended.
  void expect_capped(const Words& flags, std::size_t nodes) {
    const Value run = run_of(results_of(job(
        R"(trap 'echo "RuntimeError: NCCL error: remote process exited"; exit 1' TERM
echo $$ >> pids; until [ $(wc -l < pids) = $2 ]; do sleep 0.1; done
[ $1 != 0 ] || for i in $(seq 9); do echo tps: $i; done
sleep 600 & wait)",
        Words{"--max-steps=5", "--metric=throughput.summary=max"} + flags,
        {"{node_rank}", std::to_string(nodes)})));
    EXPECT_EQ(run["status"], "ok");
    EXPECT_EQ(run["metrics"]["throughput"]["value"], 5);
    EXPECT_THAT(survivors("pids"), IsEmpty());
  }
};

TEST_F(CappedElsewhere, OverSsh) {
  start_cluster("ssh");
  if (IsSkipped() || HasFailure()) return;
  expect_capped({"--ssh-config", path("cluster/ssh_config"), "--remote=node1"}, 1);
}

TEST_F(CappedElsewhere, OnTwoSlurmNodes) {
  start_cluster("slurm");
  if (IsSkipped() || HasFailure()) return;
  expect_capped({"--slurm", "nodes=2"}, 2);
}

}  // namespace
}  // namespace runbench::test
