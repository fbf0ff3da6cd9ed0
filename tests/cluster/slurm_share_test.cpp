// The one task on each node gets the node's whole share, however the allocation describes it.
#include "cluster/slurm_cluster.hpp"

namespace runbench::test {
namespace {

class SlurmShare : public Slurm {
 protected:
  /// From 23.11, srun reads SLURM_CPUS_PER_TASK as 22.05 reads SRUN_CPUS_PER_TASK.
  SlurmShare() {
    write("bin/srun", R"sh(#!/bin/sh
      [ -z "$SLURM_CPUS_PER_TASK" ] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
      exec /usr/bin/srun "$@")sh");
  }

  /// Each node records the number of its step's CPUs, and its GPUs.
  Words recording_job(const Words& flags) const {
    fs::remove(path("shares"));
    fs::remove_all(path("out"));
    return job(R"sh(echo $SLURM_CPUS_ON_NODE $CUDA_VISIBLE_DEVICES >> shares
                    echo $SLURM_CPUS_PER_TASK $SLURM_GPUS_PER_TASK > variables; echo tps: 1)sh",
               Words{"--no-telemetry"} + flags, {"{node_rank}"});
  }
};

TEST_F(SlurmShare, InsideAnAllocation) {
  struct Row {
    const char* why;
    std::string allocation;
    Words flags;
    Words shares;
  };
  const Words one_node{"--slurm", "nodes=1"};
  const Row rows[] = {
      {"CPUs and GPUs by the task",
       "-N2 --ntasks-per-node=2 -c2 --gpus-per-task=1",
       {"--slurm", "nodes=2"},
       {"4 0,1", "4 0,1"}},
      {"the case names its GPUs",
       "-N1 -n2 -c2 --gpus-per-task=1",
       one_node + Words{"--gpus", "2"},
       {"4 0,1"}},
      {"srun refuses --ntasks-per-node beside --ntasks-per-gpu",
       "-N1 --gpus=2 --ntasks-per-gpu=2",
       one_node,
       {"4 0,1"}},
      {"CPUs by the GPU imply --exact",
       "-N1 --gpus-per-node=2 --cpus-per-gpu=2",
       one_node + Words{"--gpus", "1"},
       {"4 0"}},
      {"the job's total is more than one node has", "-N2 -n8 --gpus=4", one_node, {"4 0,1"}},
  };
  for (const Row& row : rows) {
    const Finished finished =
        on_login(Words{"salloc"} + formats::split_list(row.allocation, " ") +
                 Words{build_path("bin/runbench")} + recording_job(row.flags));
    EXPECT_EQ(finished.code, 0) << row.why << '\n' << finished.err << finished.out;
    EXPECT_EQ(lines("shares"), row.shares) << row.why;
  }
}

TEST_F(SlurmShare, InABatchJobOfSeveralNodes) {
  results_of(recording_job(
      {"--slurm", "nodes=2", "--slurm", "options=--ntasks-per-node=2 -c2 --gpus-per-task=1"}));
  EXPECT_THAT(lines("shares"), ElementsAre("4 0,1", "4 0,1"));
  EXPECT_EQ(read("variables"), "2 1\n") << "the trainer still sees what was asked for";

  results_of(recording_job({"--slurm", "nodes=2", "--slurm", "options=-n3 --gpus-per-task=1"}));
  EXPECT_THAT(lines("shares"), ::testing::UnorderedElementsAre("2 0,1", "1 0")) << "unequal nodes";
}

TEST_F(SlurmShare, AnSrunThatRefusesItsOptionsIsNotTakenForAMissingLibrary) {
  write("bin/srun", "#!/bin/sh\necho 'srun: fatal: these options are mutually exclusive'; exit 1");
  const Value failure = run_of(results_of(recording_job({"--slurm", "nodes=2"}), 3))["failure"];
  EXPECT_THAT(failure["message"].text(), HasSubstr("mutually exclusive"));
  EXPECT_THAT(failure["hint"].text(), HasSubstr("SLURM_"));
}

}  // namespace
}  // namespace runbench::test
