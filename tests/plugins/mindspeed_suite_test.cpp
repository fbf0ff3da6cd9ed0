// Whole suites. The trainer here stands in for NPUs; tests/stacks runs the hook with real PyTorch.
#include "plugins/megatron_log.hpp"

namespace runbench::test {
namespace {

/// Holds each of its devices and its port as a directory, so that sharing one fails the job.
/// Usage: train NPUS PORT. While `meet` exists, 1-NPU jobs wait for a 2-NPU job and vice versa.
constexpr const char* kTrainer = R"sh(#!/bin/bash
set -e
held="port-$2 ${ASCEND_RT_VISIBLE_DEVICES//,/ }"
[ "$(wc -w <<<"$held")" = $(($1 + 1)) ]
mkdir -p "$HOME/held" "$HOME/started"
(cd "$HOME/held" && mkdir $held)
touch "$HOME/started/$1"
if [ -e "$HOME/meet" ] && [ "$1" -le 2 ]; then
  until [ -e "$HOME/started/$((3 - $1))" ]; do sleep 0.02; done
fi
echo "in $PWD with $PYTHONPATH"
for i in 1 2 3 4 5 6 7; do
  loss=$((10 - i)).250000E+00
  [ "$1:$i" != "$DRIFT" ] || loss=9.900000E+00
  echo " iteration $i/ 7 | elapsed time per iteration (ms): 50.0 | lm loss: $loss | loss scale: 1.0 |"
done
(cd "$HOME/held" && rmdir $held)
)sh";

class MindspeedSuite : public Workspace {
 protected:
  MindspeedSuite() {
    write("bin/train", kTrainer);
    env["HOME"] = path("home");
    fs::create_directories(path("suite/baseline_results"));
  }

  void add_case(const fs::path& name, int npus, int port) {
    write("suite/shell_scripts/" + name.string() + ".sh",
          fmt::format("NPUS_PER_NODE={}\nMASTER_PORT={}\ntrain $NPUS_PER_NODE $MASTER_PORT\n", npus,
                      port));
    write(baseline_of(name.filename()),
          R"({"lm loss": [9.25, 8.25, 7.25, 6.25, 5.25, 4.25, 3.25]})");
  }

  static fs::path baseline_of(const std::string& name) {
    return "suite/baseline_results/" + name + ".json";
  }

  static Words suite(const std::string& command, const Words& flags = {}) {
    return Words{command, "--plugin=mindspeed", "--root=suite", "--devices=0,1,2,3,4,5,6,7"} +
           flags;
  }

  Variables tree() const {
    Variables files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path("suite")))
      files[entry.path()] = entry.is_directory() ? "" : read(entry.path());
    return files;
  }

  /// The stored plan of a script, which is read in full but ends at once.
  Value plan_of(const std::string& script) {
    write("suite/shell_scripts/only.sh", "exit\n" + script);
    const Value results = json_of(suite("run", {"--out=out"}), 3);
    const Value& run = results["cases"].list().at(0)["runs"].list().at(0);
    return read_json(fs::path("out") / run["directory"].text() / "plan.json");
  }
};

TEST_F(MindspeedSuite, AWarmupAppliesToTheRunAndToItsBaseline) {
  add_case("one", 1, 6000);
  write(baseline_of("one"), R"({"lm loss": [9.25, 8.25, 7.25, 6.25, 5.25, 4.25, 3.25],
                                "time info": [900, 80, 50, 50, 50, 50, 20]})");
  EXPECT_EQ(runbench(suite("run")).code, 1) << "after five records, the baseline has 35 ms";
  const Finished finished = runbench(suite("run", {"--warmup=1"}));
  EXPECT_EQ(finished.code, 0) << "after one, it has 50 ms\n" << finished.out << finished.err;
}

TEST_F(MindspeedSuite, PacksEverySizeWithoutSharingAndNamesADrift) {
  add_case("eight", 8, 6000);
  add_case("deep/four_a", 4, 6000);
  add_case("four_b", 4, 6000);
  add_case("two", 2, 6002);
  add_case("one", 1, 6001);
  write("home/meet", "");
  const Variables before = tree();

  env["DRIFT"] = "2:4";
  const Value results = json_of(suite("run", {"--pack", "--keep-going", "--timeout=2m"}), 1);
  EXPECT_THAT(column(results["cases"], "id"),
              ElementsAre("case=eight", "case=four_a", "case=four_b", "case=one", "case=two"));
  EXPECT_THAT(column(results["cases"], "status"), ::testing::Each("ok"));
  const Value& judged = results["comparison"]["cases"];
  EXPECT_THAT(column(judged, "verdict"), ElementsAre("same", "same", "same", "same", "worse"));
  EXPECT_EQ(judged.list().at(4)["metrics"]["loss"]["first_difference"]["step"], 4);
  EXPECT_EQ(tree(), before);
}

TEST_F(MindspeedSuite, StopsAtTheFirstFailureUnlessToldToGoOn) {
  add_case("a", 4, 6000);
  add_case("b", 1, 6000);
  env["DRIFT"] = "4:2";
  EXPECT_THAT(column(json_of(suite("run"), 3)["cases"], "status"), ElementsAre("ok", Not("ok")));

  write("suite/shell_scripts/a.sh", "exit 7\n");
  EXPECT_THAT(column(json_of(suite("run"), 3)["cases"], "status"),
              ElementsAre("failed", Not("ok")));
  EXPECT_THAT(column(json_of(suite("run", {"--keep-going", "--out=out"}), 3)["cases"], "status"),
              ElementsAre("failed", "ok"));
  EXPECT_FALSE(fs::exists(path("out/baseline_results/a.json")));
}

TEST_F(MindspeedSuite, ACaseWithoutABaselineIsNoPassButLeavesOne) {
  add_case("a", 1, 6000);
  fs::rename(path(baseline_of("a")), path(baseline_of("retired")));
  const Finished first = runbench(suite("run", {"--out=first"}));
  EXPECT_EQ(first.code, 3) << first.out;
  EXPECT_THAT(first.err, AllOf(HasSubstr("a cannot pass: it has no baseline"),
                               HasSubstr("have no script, and are left out: retired.json")));

  write(baseline_of("a"), "");
  const Finished empty = runbench(suite("run"));
  EXPECT_EQ(empty.code, 3) << empty.out;
  EXPECT_THAT(empty.err, HasSubstr("the baseline is empty"));

  const Value again = json_of(suite("run", {"--baselines=first/baseline_results"}));
  EXPECT_EQ(again["comparison"]["cases"].list().at(0)["metrics"]["step_time"]["verdict"], "same");
}

TEST_F(MindspeedSuite, TwoResultsOfDifferentModesPassOnlyWithoutTheirTimings) {
  add_case("a", 1, 6000);
  json_of(suite("run", {"--out=slow", "--deterministic"}));
  json_of(suite("run", {"--out=fast"}));
  const Value checks = json_of({"compare", "fast", "slow"}, 3)["cases"].list().at(0)["metrics"];
  EXPECT_EQ(checks["loss"]["verdict"], "same");
  EXPECT_EQ(checks["step_time"]["verdict"], "unchecked");
  EXPECT_EQ(runbench({"compare", "fast", "slow", "--plugin=mindspeed", "--rules=mindspore"}).code,
            0);
}

TEST_F(MindspeedSuite, IsDeterministicByDefaultUnlessTheRulesJudgeTheTime) {
  add_case("a", 1, 6000);
  const auto is_deterministic = [&](const Words& flags) {
    return json_of(suite("run", flags))["cases"]
        .list()
        .at(0)["settings"]["deterministic"]
        .boolean();
  };
  EXPECT_FALSE(is_deterministic({}));
  EXPECT_TRUE(is_deterministic({"--rules=mindspore"}));
  EXPECT_FALSE(is_deterministic({"--rules=mindspore", "--no-deterministic"}));

  write(baseline_of("a"), R"({"lm loss": [9.25, 8.25, 7.25, 6.25, 5.25, 4.25, 3.25],
                              "time info": [20, 20, 20, 20, 20, 20, 20]})");
  EXPECT_EQ(runbench(suite("run")).code, 1);
}

TEST_F(MindspeedSuite, RunsInTheCallersDirectoryWithTheRootOnThePath) {
  add_case("a", 1, 6000);
  env["PYTHONPATH"] = "/theirs";
  const Value results = json_of(suite("run", {"--no-deterministic", "--out=out"}));
  const Value& run = results["cases"].list().at(0)["runs"].list().at(0);
  EXPECT_THAT(read(fs::path("out") / run["directory"].text() / "train.log"),
              HasSubstr(fmt::format("in {} with {}:/theirs\n", path("suite").parent_path().string(),
                                    path("suite").string())));
  EXPECT_THAT(texts(run["warnings"]),
              ElementsAre("'step_time' rests on fewer than 5 steps; run more"))
      << "the run is short, but no adjustment missed";
  EXPECT_TRUE(read_json("out/baseline_results/a.json")["deterministic"].is_null());
}

TEST_F(MindspeedSuite, AnAdjustmentThatMissedIsAWarningAndUnderExactAnError) {
  add_case("a", 1, 6000);
  const Value warned =
      json_of(suite("run", {"--deterministic"}))["cases"].list().at(0)["runs"].list().at(0);
  EXPECT_EQ(warned["facts"]["seeding"], "missed");
  EXPECT_THAT(texts(warned["warnings"]), Contains(HasSubstr("seeding; 16 decimals of loss")));

  const Value failed = json_of(suite("run", {"--rules=exact"}), 3)["cases"].list().at(0);
  EXPECT_EQ(ending(failed["runs"].list().at(0)), "usage");
  EXPECT_EQ(runbench(suite("run", {"--rules=exact", "--no-deterministic"})).code, 0);
}

TEST_F(MindspeedSuite, ExportsTheVariablesOfDeterministicMode) {
  add_case("a", 1, 6000);
  const auto variables = [&](const char* mode) {
    return json_of(suite("plan", {mode}))["cases"].list().at(0)["commands"].list().at(0)["env"];
  };
  const Value on = variables("--deterministic");
  const Value off = variables("--no-deterministic");
  const Variables wanted{{"HCCL_DETERMINISTIC", "true"},
                         {"ASCEND_LAUNCH_BLOCKING", "1"},
                         {"NCCL_DETERMINISTIC", "1"},
                         {"PYTHONHASHSEED", "42"}};
  for (const auto& [name, value] : wanted) {
    EXPECT_EQ(on[name], value);
    EXPECT_TRUE(off[name].is_null()) << name;
  }
}

TEST_F(MindspeedSuite, ReadsWhatAScriptNeeds) {
  struct Row {
    std::string script;
    int npus;
    bool runs_alone;
    Words locks;
  };
  env["FROM_OUTSIDE"] = "2";
  const std::vector<Row> rows{
      {"NPUS_PER_NODE=4\r\nMASTER_PORT=6000\r\n", 4, false, {"port 6000"}},
      {"export GPUS_PER_NODE='2'; MASTER_PORT=\"6001\" # or 6002", 2, false, {"port 6001"}},
      {"# NPUS_PER_NODE=8\n  NPU_PER_NODE=1 # NPUS_PER_NODE=4", 1, false, {}},
      {"echo \"it's NPUS_PER_NODE=8; ok\"\nNPUS_PER_NODE=2", 2, false, {}},
      {"NPUS_PER_NODE=${NPUS_PER_NODE:-4}\nMASTER_PORT=${PORT:-6003}", 4, false, {"port 6003"}},
      {"NPUS_PER_NODE=${FROM_OUTSIDE:-4}", 2, false, {}},
      {"if x; then NPUS_PER_NODE=4; else NPUS_PER_NODE=2; fi", 4, false, {}},
      {"N=2\nA=\"--nproc_per_node $N \\\n --master_port 6004\"\ntorchrun $A",
       2,
       false,
       {"port 6004"}},
      {"A=(--nproc-per-node=4)\ntorchrun ${A[@]} x.py", 4, false, {"port 29500"}},
      {"NPUS_PER_NODE=1\nMASTER_PORT=$((RANDOM + 6000))\ntorchrun x.py", 1, false, {}},
      {"msrun --local_worker_num 2 --master_port=6009 --log_dir=\"./msrun_log/\" x.py",
       2,
       false,
       {"msrun log directory msrun_log", "port 6009"}},
      {"NPUS_PER_NODE=2\nexport ASCEND_RT_VISIBLE_DEVICES=6,7", 2, true, {}},
      {"NPUS_PER_NODE=2\nunset ASCEND_RT_VISIBLE_DEVICES", 2, true, {}},
      {"NPUS_PER_NODE=2\n: ${MASTER_PORT:=6010}", 2, false, {"port 6010"}},
      {"torchrun --nproc_per_node 2 --master_port \\\n  6011", 2, false, {"port 6011"}},
      {"source common.env\ntorchrun --nproc_per_node 2 --master_port $MASTER_PORT", 2, true, {}},
      {"msrun --local_worker_num=2 --log_dir=$PWD/logs",
       2,
       false,
       {"msrun log directory logs", "port 8118"}},
      {"NPUS_PER_NODE=$(count_npus)", 8, true, {}},
      {"bash another_script", 8, true, {}},
  };
  for (const Row& row : rows) {
    const Value plan = plan_of(row.script);
    EXPECT_EQ(plan["devices"], row.npus) << row.script;
    EXPECT_EQ(plan["picks_devices"] == true, row.runs_alone) << row.script;
    EXPECT_EQ(texts(plan["locks"]), row.locks) << row.script;
  }
}

TEST_F(MindspeedSuite, NeitherAnEditedNorAnUnrunCasePassesOnOldResults) {
  add_case("a", 1, 6000);
  add_case("b", 1, 6001);
  const Words only_a = suite("run", {"--out=out", "--reuse", "--only=case=a"});
  json_of(only_a);
  EXPECT_THAT(column(json_of({"compare", "--plugin=mindspeed", "--root=suite",
                              "suite/baseline_results", "out"},
                             3)["cases"],
                     "verdict"),
              ElementsAre("same", "missing"));
  write("suite/shell_scripts/a.sh", "export DRIFT=1:4\n" + read("suite/shell_scripts/a.sh"));
  EXPECT_EQ(json_of(only_a, 1)["verdict"], "regression");
}

TEST_F(MindspeedSuite, RefusesASuiteThatCannotRun) {
  EXPECT_THAT(refusal({"run", "--plugin=mindspeed"}), HasSubstr("--root DIR"));
  EXPECT_THAT(refusal(suite("run")), HasSubstr("there is no directory"));
  write("suite/shell_scripts/notes.txt", "");
  EXPECT_THAT(refusal(suite("run")), HasSubstr("there are no cases"));
  add_case("a", 16, 6000);
  EXPECT_THAT(refusal(suite("run")), HasSubstr("needs 16 devices"));
  EXPECT_THAT(refusal({"run", "--plugin=mindspeed", "--scripts=suite"}), HasSubstr("--baselines"));
  add_case("deep/a", 1, 6000);
  EXPECT_THAT(refusal(suite("run")), HasSubstr("two scripts are named 'a'"));
}

}  // namespace
}  // namespace runbench::test
