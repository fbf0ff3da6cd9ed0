// The messages are put together from the format strings in Slurm's source, 22.05 to 26.05.
#include <gtest/gtest.h>

#include "launch/slurm/client.hpp"

namespace runbench::slurm {
namespace {

TEST(SlurmOutput, AFullQueueIsToldFromAnUnansweredCallAndFromARefusal) {
  struct Row {
    const char* errors;
    bool is_full;
    bool is_away;
  };
  const Row rows[] = {
      {"allocation failure: MaxJobCount limit reached", true, false},               // 26.05
      {"sbatch: error: Slurm job queue full, sleeping and retrying", true, false},  // 26.05
      {"allocation failure: Resource temporarily unavailable", true, false},        // Before 26.05
      {"sbatch: error: Batch job submission failed: Unable to create job record, try again", true,
       false},
      {"sbatch: error: Batch job submission failed: Rate limit exceeded, please retry later", true,
       false},
      {"sbatch: error: AssocGrpSubmitJobsLimit", true, false},
      {"sbatch: error: Batch job submission failed: Unable to contact slurm controller", false,
       true},
      {"sbatch: error: 'far' can't be reached now, or it is an invalid entry for --cluster.", false,
       true},
      {"sbatch: error: QOSMaxWallDurationPerJobLimit", false, false},  // Waiting would not help.
      {"sbatch: error: invalid partition specified: none", false, false},
  };
  for (const Row& row : rows) {
    EXPECT_EQ(is_queue_full(row.errors), row.is_full) << row.errors;
    EXPECT_EQ(is_controller_unreachable(row.errors), row.is_away) << row.errors;
  }
}

TEST(SlurmOutput, ASubmittedJobKeepsItsCluster) {
  const Job job = read_submitted_job("Charging 3; see the wiki\n17;2024\n").value();
  EXPECT_EQ(job.id, "17");
  EXPECT_EQ(job.cluster, "2024");
  EXPECT_EQ(read_submitted_job("17\n").value().cluster, "");
  EXPECT_FALSE(read_submitted_job("quota used; 17\n"));
}

TEST(SlurmOutput, HeadingsNameTheClustersOfAListing) {
  const Listing listing = read_listing(
      "CLUSTER: near\nJOBID|STATE|NAME|REASON\n5|RUNNING|a|None\n\n"
      "CLUSTER: far\nJOBID|STATE|NAME|REASON\n5|RESV_DEL_HOLD|b|ReservationDeleted\n",
      "all");
  ASSERT_EQ(listing.size(), 2);
  EXPECT_EQ(listing.at("a").cluster, "near");
  EXPECT_EQ(listing.at("b").cluster, "far");
  EXPECT_TRUE(listing.at("b").is_waiting());
}

TEST(SlurmOutput, AFederatedJobHasTheStateOfTheCopyThatRan) {
  for (const char* output :
       {"9|REVOKED|a|None\n9|TIMEOUT|a|TimeLimit\n", "9|TIMEOUT|a|TimeLimit\n9|REVOKED|a|None\n"})
    EXPECT_EQ(read_listing(output).at("a").state, "TIMEOUT");
}

TEST(SlurmOutput, GpusOfAllTypesAreCountedAndOtherResourcesAreNot) {
  const GpuCounts gpus = read_gpu_counts(
      "JobId=7 JobName=GRES=gpu:9\n   JOB_GRES=gpu:a100:5,gpu:v100:2,nic:2,vgpu:4\n"
      "     Nodes=n1 CPU_IDs=0-3 Mem=0 GRES=gpu:a100:2(IDX:0,2),gpu:v100:2(IDX:4-5),nic:1(IDX:0)\n"
      "     Nodes=n2 CPU_IDs=0-3 Mem=0 GRES=nic:1(IDX:0),gpu:a100:3(IDX:0-2)\n");
  EXPECT_EQ(gpus.total, 7);
  EXPECT_EQ(gpus.fewest_on_a_node, 3);
  EXPECT_EQ(read_gpu_counts("   JOB_GRES=(null)\n     Nodes=n1 CPU_IDs=0 Mem=0 GRES=\n").total, 0);
}

}  // namespace
}  // namespace runbench::slurm
