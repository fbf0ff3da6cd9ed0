// A program with no suite, plugin or metric: runbench finds the metrics itself.
#include "cli/python_environments.hpp"
#include "formats/json.hpp"
#include "support/tracker_files.hpp"

namespace runbench::test {
namespace {

using tracker::event_file;
using tracker::scalar;

/// Shell text that writes what the probe would record of eight steps of that many milliseconds.
std::string probed(int milliseconds, const std::string& last_record = R"({"end": true})") {
  return R"(mkdir -p "$1/runbench-probe"; { echo '{"runbench_probe": 1, "rank": 0}'
for i in $(seq 8); do echo "{\"step\": $i, \"samples\": 4, \"time\": )" +
         std::to_string(milliseconds) + "}\"; done; echo '" + last_record +
         R"('; } >"$1/runbench-probe/0.jsonl")" + '\n';
}

/// Shell text that logs eight steps with these fields.
std::string logged(const std::string& fields) {
  return "for i in $(seq 8); do echo \"step $i | " + fields + "\"; done\n";
}

class FoundMetrics : public PythonEnvironments {
 protected:
  Words bare(const std::string& script, const Words& flags = {}) const {
    write("job.sh", script);
    return Words{"run"} + flags + Words{"--", "sh", "job.sh", "{run_dir}"};
  }

  /// Returns the only case of a comparison of the two scripts, by way of a baseline file.
  Value compared(const std::string& before, const std::string& after, int code) {
    json_of(bare(before, {"--out=old"}));
    EXPECT_EQ(runbench({"baseline", "old", "-o", "base.json"}).code, 0);
    return json_of(bare(after, {"--baseline=base.json"}), code)["comparison"]["cases"].list().at(0);
  }
};

TEST_F(FoundMetrics, TheLogWinsAndTheOtherSourcesFillTheRest) {
  write("events", event_file({scalar(1, 10, "train/loss", 4), scalar(2, 11, "train/loss", 3),
                              scalar(2, 11, "memory/max_reserved(GiB)", 6)}));
  const Words arguments = bare(logged("loss 2.5 | tokens/s 500") + probed(20) +
                                   R"(cp events "$1/events.out.tfevents.1.host")",
                               {"--out=out"});
  for (const Value& results : {json_of(arguments), json_of({"parse", "out"})}) {
    const Value metrics = run_of(results)["metrics"];
    EXPECT_EQ(metrics["throughput"]["value"].number(), 500);
    EXPECT_EQ(metrics["sustained_throughput"]["source"], metrics["throughput"]["source"]);
    EXPECT_EQ(metrics["loss"]["value"].number(), 2.5);
    EXPECT_EQ(metrics["peak_memory"]["value"].number(), 6);
    EXPECT_EQ(metrics["step_time"]["value"].number(), 20);  // The tracker has only timestamps.
    EXPECT_EQ(metrics["probe_throughput"]["value"].number(), 200);
    EXPECT_THAT(texts(results["columns"]),
                ElementsAre("throughput", "step_time", "loss", "peak_memory", "wall_time"));
  }
  for (const char* format : {"terminal", "markdown", "html", "junit"}) {
    EXPECT_THAT(runbench({"report", "out", "--format", format}).out,
                AllOf(HasSubstr("from the log"), HasSubstr("from the tracker files"),
                      HasSubstr("from the probe")))
        << format;
  }
}

TEST_F(FoundMetrics, AReportSaysHowToGetALossThatNoSourceHas) {
  EXPECT_THAT(runbench(bare(probed(20))).out, HasSubstr("--probe-loss"));
  EXPECT_THAT(runbench(bare(probed(20) + logged("loss 2.5"))).out, Not(HasSubstr("--probe-loss")));
}

TEST_F(FoundMetrics, APathThatWouldKeepTheProbeOutIsRefused) {
  const Finished finished = runbench(bare("true", {"--out=12:00"}));
  EXPECT_NE(finished.code, 0);
  EXPECT_THAT(finished.err, HasSubstr("has a colon"));
  EXPECT_EQ(runbench(bare("true", {"--out=13:00", "--no-probe"})).code, 0);
}

TEST_F(FoundMetrics, AProgramThatIsNoTrainerGetsTimeAndMemory) {
  for (const char* script : {"true", "echo 'step 1 | loss nan'", "echo '4 sent, 0% packet loss'",
                             "echo 'PASSED transformers/trainer.py'"}) {
    const Value results = json_of(bare(script));
    EXPECT_THAT(texts(results["columns"]), ElementsAre("wall_time")) << script;
    EXPECT_GT(run_of(results)["metrics"]["peak_host_memory"]["value"].number(), 0) << script;
  }
}

TEST_F(FoundMetrics, TheWarmUpAppliesToAParserThatWasDetected) {
  const Value run = run_of(json_of(bare(logged("loss 2.5 | tokens/s ${i}00"), {"--warmup=5"})));
  EXPECT_GT(run["metrics"]["throughput"]["value"].number(), 600);  // The median of all is 450.
}

TEST_F(FoundMetrics, ReuseKeepsARunThatWasPlannedWithoutThem) {
  const Words arguments = bare("echo >>started", {"--out=out", "--reuse"});
  json_of(arguments);
  Value plan = read_json("out/runs/default/1/plan.json");
  plan.edit("reading").erase("automatic");  // Release 0.1 wrote no such key.
  write("out/runs/default/1/plan.json", formats::to_json(plan));
  json_of(arguments);
  EXPECT_EQ(read("started"), "\n");
}

TEST_F(FoundMetrics, ANanInAnySourceFailsTheRun) {
  for (const std::string& script :
       {logged("loss 2.5") + "echo 'step 9 | loss nan'",
        logged("loss 2.5") + probed(20, R"({"diverged": "parameters", "after_step": 8})")}) {
    EXPECT_EQ(run_of(json_of(bare(script), 3))["failure"]["kind"], "diverged") << script;
  }
}

TEST_F(FoundMetrics, TheProbeShowsWhetherTheTrainerWasKilled) {
  EXPECT_EQ(run_of(json_of(bare(probed(20, "{}")), 3))["status"], "incomplete");
  EXPECT_EQ(run_of(json_of(bare(probed(20) + "echo Terminated")))["status"], "ok");
}

TEST_F(FoundMetrics, AnAmbiguousLogGivesAWarningAndNoFigure) {
  const Value run = run_of(json_of(bare(logged("d_loss 0.$i | g_loss 2.$i") + probed(20))));
  EXPECT_TRUE(run["metrics"]["loss"].is_null());
  EXPECT_EQ(run["metrics"]["step_time"]["source"], "probe");
  EXPECT_THAT(texts(run["warnings"]), Contains(AllOf(HasSubstr("d_loss"), HasSubstr("g_loss"))));
}

TEST_F(FoundMetrics, AChangeToTheLoggingIsJudgedByTheProbe) {
  const std::string base = logged("loss 2.5 | samples/s 100") + probed(20);
  for (const char* fields : {"loss 2.5 | tokens/s 9000", "loss 2.5"}) {
    EXPECT_EQ(compared(base, logged(fields) + probed(20), 0)["verdict"], "same") << fields;
    const Value metrics = compared(base, logged(fields) + probed(40), 1)["metrics"];
    EXPECT_EQ(metrics["probe_throughput"]["change"].number(), -0.5) << fields;
    EXPECT_TRUE(metrics["throughput"].is_null()) << fields;
  }
}

TEST_F(FoundMetrics, TheProbeReplacesTheRatesOfATrainerThatStoppedEarly) {
  const auto throughput = [&](const std::string& step_rate) {
    const std::string closing =
        "echo \"{'train_runtime': 1.0, 'train_samples_per_second': 320, 'train_loss': 2.5, "
        "'train_steps_per_second': " +
        step_rate + "}\"\n";
    return run_of(json_of(bare(closing + probed(125))))["metrics"]["throughput"]["value"].number();
  };
  EXPECT_EQ(throughput("80"), 32) << "it took 8 of 80 steps";
  EXPECT_EQ(throughput("8.1"), 320) << "its figures are only rounded";
}

TEST_F(FoundMetrics, FiguresFromDifferentSourcesAreNotCompared) {
  const Value judged =
      compared(logged("loss 2.5 | samples/s 200"), logged("loss 2.5") + probed(20), 3);
  EXPECT_THAT(judged["metrics"]["throughput"]["note"].text(), HasSubstr("the sources differ"));
  EXPECT_EQ(compared(logged("loss 2.5 | samples/s 200"), "true", 3)["verdict"], "missing");
}

TEST_F(FoundMetrics, WallTimeIsJudgedOnlyIfTheBaseHasNoSpeed) {
  const std::string trainer = logged("loss 2.5 | samples/s 100");
  EXPECT_TRUE(compared(trainer, trainer + "sleep 0.2", 0)["metrics"]["wall_time"].is_null());
  json_of(bare("true", {"--out=timed"}));
  EXPECT_EQ(runbench({"baseline", "timed", "-o", "timed.json"}).code, 0);
  for (const char* base : {"timed", "timed.json"}) {
    const Value judged = json_of(bare(trainer, {"--baseline", base, "--margin=100000000%"}));
    EXPECT_EQ(judged["comparison"]["cases"].list().at(0)["metrics"].map().size(), 1) << base;
    EXPECT_THAT(texts(judged["comparison"]["gated"]), ElementsAre("wall_time")) << base;
  }
}

TEST_F(FoundMetrics, StallFollowsTheStepsOfAnySource) {
  for (const std::string& steps : {logged("loss 2.5"), probed(20)}) {
    const Value run =
        run_of(json_of(bare(steps + "sleep 600", {"--stall=0.3s", "--startup=10m"}), 3));
    EXPECT_THAT(run["failure"]["message"].text(), HasSubstr("no new step came after"));
  }
}

TEST_F(FoundMetrics, TheLogIsNotCutWhereTheProbeEndedTheJob) {
  const Value run = run_of(json_of(
      bare(probed(20, R"({"max_steps": 4})") + logged("loss 0.$i") + "exit 1", {"--max-steps=4"})));
  EXPECT_EQ(run["metrics"]["loss"]["value"].number(), 0.8);  // The log counts micro-batches.
  EXPECT_EQ(run["facts"]["max_steps"], "4");
}

struct FieldsRow {
  const char* name;
  const char* before;
  const char* after;
  int code;
};

class FieldsOfSavedLogs : public FoundMetrics, public ::testing::WithParamInterface<FieldsRow> {};

TEST_P(FieldsOfSavedLogs, AreComparedOnlyIfTheirFieldsMeanTheSame) {
  shell("{ " + logged(GetParam().before) + "echo Training complete; } >a.log");
  shell("{ " + logged(GetParam().after) + "echo Training complete; } >b.log");
  const Finished finished = runbench({"compare", "a.log", "b.log"});
  EXPECT_EQ(finished.code, GetParam().code) << finished.out << finished.err;
  EXPECT_EQ(finished.out.find("differ in meaning") != std::string::npos, GetParam().code != 0);
}

INSTANTIATE_TEST_SUITE_P(
    FoundMetrics, FieldsOfSavedLogs,
    ::testing::Values(
        FieldsRow{"Renamed", "loss 2.5 | tok/s 500", "train_loss 2.5 | tokens_per_sec 500", 0},
        FieldsRow{"MeanLoss", "loss 2.5 | tok/s 500", "avg_loss 2.5 | tok/s 500", 3},
        FieldsRow{"PartOfTheLoss", "loss 2.5 | tok/s 500", "kl_loss 0.5 | tok/s 500", 3},
        FieldsRow{"MeanSpeed", "loss 2.5 | tok/s 500", "loss 2.5 | avg_tokens_per_sec 500", 3}),
    kRowName);

struct UnseededRow {
  const char* name;
  const char* change;  ///< A line of Python that B adds.
  int code;
  int most_runs;
  const char* spread = "0.1";
};

class UnseededScript : public FoundMetrics, public ::testing::WithParamInterface<UnseededRow> {};

TEST_P(UnseededScript, GetsAVerdictOnItsNoisyLossInFewRuns) {
  const auto script = [](const std::string& change) {
    return std::string("import random\nlevel, spread = 1, ") + GetParam().spread + '\n' + change +
           R"(
for step in range(1, 401):
  print("step", step, "| loss", level * random.lognormvariate(0, spread), "| samples/s 100")
)";
  };
  write("repo/train.py", script(""));
  commit("");
  write("repo/train.py", script(GetParam().change));
  const Value loss = json_of({"ab", "main", "--cwd=repo", "--margin=peak_host_memory=off", "--",
                              "python3", "train.py"},
                             GetParam().code)["cases"]
                         .list()
                         .at(0)["metrics"]["loss"];
  EXPECT_LE(loss["base_runs"].number(), GetParam().most_runs);
}

INSTANTIATE_TEST_SUITE_P(
    FoundMetrics, UnseededScript,
    ::testing::Values(UnseededRow{"SameNumbers", "# A comment", 0, 3},
                      UnseededRow{"OtherNumbers", "for _ in range(9999): random.random()", 0, 8},
                      UnseededRow{"HigherLoss", "level = 1.1", 1, 6},
                      UnseededRow{"TooNoisyToTell", "for _ in range(9999): random.random()", 4, 8,
                                  "2"}),
    kRowName);

TEST_F(FoundMetrics, BisectAndTuneTakeABareProgramToo) {
  const std::string good = commit(logged("loss 2.5 | samples/s 100"));
  const std::string bad = commit(logged("loss 2.5 | samples/s 50"));
  commit(logged("loss 2.5 | samples/s 50") + "# More");
  EXPECT_THAT(runbench({"bisect", good, "main", "--cwd=repo", "--", "sh", "train.sh"}).out,
              HasSubstr(bad.substr(0, 10)));
  write("job.sh", "[ $1 -le 3 ] || { echo 'CUDA out of memory'; exit 1; }\n" +
                      logged("loss 2.5 | samples/s ${1}00"));
  EXPECT_THAT(runbench({"tune", "--max=batch=1..8", "--", "sh", "job.sh", "{batch}"}).out,
              HasSubstr("300"));
}

}  // namespace
}  // namespace runbench::test
