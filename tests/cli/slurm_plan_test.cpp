#include "cli/shell_jobs.hpp"
#include "formats/json.hpp"

namespace runbench::test {
namespace {

class SlurmPlan : public Workspace {
 protected:
  static Words plan_of(const Words& flags, const Words& command = {"./train"}) {
    return Words{"plan", "--plugin", "command"} + flags + Words{"--"} + command;
  }
};

TEST_F(SlurmPlan, ShowsEachCasesBatchScript) {
  const std::string suite = R"(plugin: command
options: {command: [torchrun, train.py], gpus: 4}
matrix: {size: [1, 2]}
slurm: {partition: gpu, account: ml, time: 1h30m, nodes: "{size}", options: [--mem=64G, --comment, a b]}
)";
  write("suite.yaml", suite);
  EXPECT_TRUE(fits_schema("suite", suite));
  EXPECT_TRUE(json_of({"plan", "suite.yaml"})["cases"].list()[1]["batch_script"].is_null());

  const Value plan = json_of({"plan", "suite.yaml", "--executor", "slurm"});
  EXPECT_TRUE(fits_schema("plan", formats::to_json(plan)));
  const Words scripts = column(plan["cases"], "batch_script");
  EXPECT_THAT(scripts[0], Not(HasSubstr("srun")));
  for (const char* line :
       {"#SBATCH --nodes=2\n", "#SBATCH --gres=gpu:4\n", "#SBATCH --partition=gpu\n",
        "#SBATCH --account=ml\n", "#SBATCH --time=90\n", "#SBATCH --comment 'a b'\n",
        "/runbench-node srun --nodes=2 "})
    EXPECT_THAT(scripts[1], HasSubstr(line));
  EXPECT_EQ(plan["cases"].list()[1]["commands"].list()[0]["env"]["PET_RDZV_ENDPOINT"],
            "<master_addr>:<port>");
  EXPECT_THAT(runbench({"plan", "suite.yaml", "--slurm", "time=1-00:00:00"}).out,
              AllOf(HasSubstr("#SBATCH --time=1-00:00:00"), HasSubstr("#SBATCH --account=ml")));
}

TEST_F(SlurmPlan, DevicesThatSlurmDoesNotHandOutTakeTheWholeNode) {
  const auto script = [&](const std::string& gpus) {
    return runbench(plan_of({"--gpus", "2", "--slurm", "gpus=" + gpus})).out;
  };
  EXPECT_THAT(script("0"), HasSubstr("#SBATCH --exclusive"));
  EXPECT_THAT(script("2"), Not(HasSubstr("--exclusive")));
}

TEST_F(SlurmPlan, AnOptionThatAsksForGpusReplacesTheDefaultRequest) {
  for (const std::string option : {"--gpus-per-task=1", "--tres-per-task=cpu=4,gres/gpu=1"}) {
    EXPECT_THAT(runbench(plan_of({"--gpus", "2", "--slurm", "options=" + option})).out,
                AllOf(HasSubstr("#SBATCH " + option), Not(HasSubstr("--gres="))));
  }
}

TEST_F(SlurmPlan, RefusesWhatCouldNotWork) {
  const std::pair<Words, const char*> rows[] = {
      {plan_of({"--executor", "slrum"}), "did you mean 'slurm'?"},
      {plan_of({"--slurm", "partiton=a"}), "did you mean 'partition'?"},
      {plan_of({"--slurm", "time=soon"}), "'soon'"},
      {plan_of({"--slurm", "nodes=0"}), "'0'"},
      {plan_of({"--slurm", "account=a\n#SBATCH --x"}), "on one line"},
      {plan_of({"--slurm", "options=--job-name=x"}), "--job-name cannot be set"},
      {plan_of({"--slurm", "options=--cluster=x"}), "set SLURM_CLUSTERS"},
      {plan_of({"--slurm", "options=-N2"}), "write 'nodes'"},
      {plan_of({"--slurm", "options=mem=1G"}), "not an option of sbatch"},
      {plan_of({"--slurm", "gpus=a100:2", "--gpus", "4"}), "needs 4 devices on each node"},
      {plan_of({"--slurm", "nodes=2"}, {"torchrun", "--standalone", "t.py"}), "--standalone"},
      {plan_of({"--slurm", "nodes=2"}, {"accelerate", "launch", "t.py"}),
       "only the first of 2 nodes"},
      {plan_of({"--executor", "slurm", "--pack"}), "Slurm chooses the devices"},
      {plan_of({"--detach"}), "--executor slurm"},
      {plan_of({"--remote=-oProxyCommand=x"}), "not a host's name"},
      {plan_of({"--hosts", "a@-b"}), "not a host's name"},
      {plan_of({"--remote", "a:22"}), "not a host's name"},
      {plan_of({"--copy", "data"}), "no host to copy to"},
      {plan_of({"--remote", "a", "--ssh-config", "none"}), "cannot read"},
  };
  for (const auto& [arguments, message] : rows) EXPECT_THAT(refusal(arguments), HasSubstr(message));
}

}  // namespace
}  // namespace runbench::test
