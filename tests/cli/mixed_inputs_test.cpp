// The cases of a sweep never read different versions of their data, and no run is repeated to
// find that out.
#include "cli/data_uses.hpp"
#include "cli/python_environments.hpp"

namespace runbench::test {
namespace {

class MixedInputs : public PythonEnvironments, public ::testing::WithParamInterface<DataUse> {};

TEST_P(MixedInputs, StopTheSweepAndNothingElseDoes) {
  const DataUse& use = GetParam();
  write("repo/train.py", std::string(kPrelude) + use.job + "\nprint('tps: 1')\n");
  write("user", use.user);
  shell(kMakeData);
  const Finished finished =
      runbench(Words{"run", "--matrix", "case=a,b,c,d", "--cwd", "repo", "--out", "out"} +
               measuring() + Words{"--", test_python(), "train.py", "{case}"});
  if (use.mixed == nullptr) {
    EXPECT_EQ(finished.code, 0) << finished.out;
    EXPECT_THAT(lines("starts"), ElementsAre("a", "b", "c", "d"));
    return;
  }
  EXPECT_EQ(finished.code, 3);
  EXPECT_THAT(finished.out, HasSubstr(use.mixed));
  EXPECT_THAT(refusal({"resume", "out"}), HasSubstr(use.mixed));
}

INSTANTIATE_TEST_SUITE_P(Sweeps, MixedInputs, ::testing::ValuesIn(kDataUses), kRowName);

}  // namespace
}  // namespace runbench::test
