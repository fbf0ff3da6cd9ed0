// The tasks that a job of `ab` starts through Slurm cannot write to the linked data.
#include "cluster/slurm_cluster.hpp"

namespace runbench::test {
namespace {

TEST_F(Slurm, ATaskWritesToItsOwnCopyOfLinkedDataWhateverSrunExports) {
  write("repo/train.sh", R"(set -e; export OWN=kept
srun -N 1 --export=NONE /bin/sh -c 'echo "a$OWN" >>lib/a'
SLURM_EXPORT_ENV=OWN srun -J test -N1 sh -c 'echo "b$OWN" >>lib/b'
grep -x a lib/a; grep -x bkept lib/b; echo tps: 100)");
  for (const char* name : {"repo/lib/a", "repo/lib/b"}) write(name, "old\n");
  write("prepare.sh", R"(cd repo; git init -q -b main; git add train.sh
git -c user.name=test -c user.email=test@example.invalid commit -qm Start; git init -q lib)");
  ASSERT_EQ(on_login({"sh", "-e", "prepare.sh"}).code, 0);
  results_of({"ab", "main", "--cwd=repo", "--max-repeat=2", "--margin=peak_host_memory=off",
              "--metric=throughput=tps: (.+)", "--", "sh", "train.sh"});
  EXPECT_EQ(read("repo/lib/a") + read("repo/lib/b"), "old\nold\n");
}

}  // namespace
}  // namespace runbench::test
