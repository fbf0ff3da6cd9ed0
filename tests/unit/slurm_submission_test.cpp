// Submitting to two clusters, of which `b` is down. Slurm's commands are scripts here.
#include "launch/slurm/queue.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

class OneClusterDown : public Workspace {
 protected:
  /// `sbatch` fails with that error, and cluster `a` lists those jobs.
  slurm::Client client(const std::string& error, const std::string& jobs) const {
    write("bin/sbatch", "#!/bin/sh\necho 'sbatch: error: " + error + "' >&2; exit 1\n");
    write("bin/squeue", "#!/bin/sh\n[ \"$1\" = --clusters=a ] || exit 1\nprintf '" + jobs + "'\n");
    return slurm::Client({{"PATH", path("bin").string()}, {"SLURM_CLUSTERS", "a,b"}});
  }
};

TEST_F(OneClusterDown, ASubmissionWaitsOnlyWhileThatClusterMayHaveTheJob) {
  struct Row {
    const char* error;
    const char* jobs;
    bool is_settled;
    bool is_accepted;
  };
  const SlurmRequest request;
  for (const Row& row : {Row{"Socket timed out", "7|PENDING|mine|Resources\\n", true, true},
                         Row{"Socket timed out", "", false, false},
                         Row{"Invalid qos specification", "", true, false}}) {
    const slurm::Client slurm = client(row.error, row.jobs);
    slurm::Submission submission(slurm, request, "mine", write("job.sh", ""), path("log"));
    EXPECT_EQ(submission.advance(), row.is_settled) << row.error << row.jobs;
    EXPECT_EQ(submission.is_accepted(), row.is_accepted) << row.error << row.jobs;
  }
}

}  // namespace
}  // namespace runbench::test
