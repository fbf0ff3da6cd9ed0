#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/files.hpp"
#include "formats/json.hpp"
#include "formats/text.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

using ::testing::DoubleEq;
using ::testing::Optional;

// What tells the releases of train.py apart.
constexpr const char* kFirstRelease = "parser.add_argument('--local_rank', type=int)\n";
constexpr const char* kSecondRelease = "skip = local_step in [0, len(loader)-1]\n";
constexpr const char* kNewestRelease = "skip = local_step in [0, 1, 2, len(loader)-1]\n";

std::string file_record(std::string_view step, std::string_view data, double elapsed = 1) {
  return fmt::format(R"(DLLL {{"elapsedtime": "{}", "type": "LOG", "step": {}, "data": {{{}}}}})"
                     "\n",
                     elapsed, step, data);
}

/// The file of a run with a batch of 2 x 50, up to its summary, with an epoch for each list of
/// rates.
std::string tft_file(const std::vector<std::vector<int>>& epochs, bool is_newest = true) {
  std::string log = file_record(
      R"("PARAMETER")",
      fmt::format(R"("sample_data": [900, 50], "batch_size": 50, "distributed_world_size": 2{})",
                  is_newest ? R"(, "disable_benchmark": false)" : ""));
  int step = 0;
  for (const std::vector<int>& rates : epochs) {
    log += file_record(std::to_string(step), R"("epoch": 0)");
    for (const int rate : rates)
      log += file_record(std::to_string(step++),
                         fmt::format(R"("loss": 0.12345678, "items/s": {})", rate));
    log += file_record(std::to_string(step), R"("val_loss": 0.75, "val_items/s": 30)");
  }
  return log;
}

std::string tft_summary(std::string_view average) {
  return file_record("[]", fmt::format(R"("test_p50": 0.25, "average_ips": {})", average));
}

/// The console of a run of ten steps at 200 samples/s, up to its summary.
std::string tft_console() {
  std::string log =
      "Step PARAMETER | sample_data : [900, 50]  overwrite_config :   batch_size : 50  "
      "disable_benchmark : False  distributed_world_size : 2 \n"
      "Step 0     | epoch : 0 \n";
  for (int step = 0; step < 10; ++step)
    log += fmt::format("Step {:<5} | loss : 0.123457 None items/s : 200.000000 items/s\n", step);
  return log + "Step 10    | val_loss : 0.750000 None val_items/s : 30.000000 items/s\n";
}
constexpr const char* kConsoleSummary =
    "Finished | test_p50 : 0.25  average_ips : 200.000000 items/s convergence_step : 10 \n";

std::optional<double> figure(const Value& run, std::string_view name) {
  return run["metrics"][name]["value"].if_number();
}

class Tft : public Workspace {
 protected:
  Tft() {
    write("tft/train.py", kNewestRelease);
    write("data/traffic_bin/train.bin", "");
  }

  static Words sweep(const char* command, int pool) {
    Words devices;
    for (int id = 0; id < pool; ++id) devices.push_back(std::to_string(id));
    return {command, "--plugin=tft", "--root=tft", "--devices=" + formats::join(devices, ",")};
  }

  static Words traffic(const char* command) {
    return sweep(command, 2) + Words{"--data-root=data", "--dataset=traffic", "--batch-size=50"};
  }

  static Words one_case(const char* command) {
    return traffic(command) + Words{"--gpus=2", "--amp=on", "--affinity=single"};
  }

  static Words argv_of(const Value& planned) {
    return texts(planned["commands"].list().at(0)["argv"]);
  }

  /// Stands in for the job, which needs a GPU. `script` finds its --results in $results.
  Words with_job(const std::string& script) const {
    return {"--python",
            write("job", "#!/bin/bash\n[[ $2 == torch.* ]] || exit 1\nresults=${!#}\n" + script)};
  }

  /// The run of a job that prints `console` and leaves `file` behind.
  Value launch(const std::string& console, const std::string& file, int job_code, int code) {
    const std::string script =
        fmt::format("cat {}; cp {} $results/dllogger.json; exit {}\n",
                    write("console", console).string(), write("file", file).string(), job_code);
    return json_of(one_case("run") + with_job(script) + Words{"--out=out"}, code)["cases"]
        .list()
        .at(0)["runs"]
        .list()
        .at(0);
  }
};

TEST_F(Tft, AWarmupAtLaunchAppliesToEachEpoch) {
  const std::string file =
      tft_file({{1, 1, 1, 1, 80, 80, 1}, {2, 2, 2, 2, 80, 2}}) + tft_summary("9");
  const Words job = with_job("cp " + write("file", file).string() + " $results/dllogger.json");
  const auto throughput = [&](const Words& flags) {
    const Value results = json_of(one_case("run") + job + flags);
    return figure(results["cases"].list().at(0)["runs"].list().at(0), "throughput");
  };
  EXPECT_THAT(throughput({"--warmup=4"}), Optional(DoubleEq(80)));
  EXPECT_THAT(throughput({"--warmup=3"}), Optional(DoubleEq(9))) << "that is TFT's own rule";
}

TEST_F(Tft, DefaultSweepHoldsWhatFitsThePool) {
  for (const auto& [pool, count] : {std::pair{1, 60U}, {4, 60U}, {8, 120U}, {16, 180U}})
    EXPECT_EQ(json_of(sweep("plan", pool))["cases"].list().size(), count) << pool << " GPUs";
}

TEST_F(Tft, PassesEverySettingToTheTrainer) {
  const Value planned =
      json_of(one_case("plan") + Words{"--python=py", "--epochs=3", "--lr=1e-2", "--seed=7"} +
              Words{"--clip-grad=0", "--sample-data=1e6,-1", "--", "--ema_decay", "0.9"})["cases"]
          .list()
          .at(0);
  EXPECT_EQ(
      formats::join(argv_of(planned), " "),
      "py -m torch.distributed.run --nproc_per_node=2 train.py --dataset traffic --data_path " +
          path("data/traffic_bin").string() +
          " --batch_size=50 --lr 1e-2 --epochs 3 --sample_data 1e6 -1 --seed 7 --use_amp "
          "--affinity single --clip_grad 0 --results <run_dir> --ema_decay 0.9");
  EXPECT_EQ(planned["commands"].list().at(0)["cwd"].text(), path("tft"));
  EXPECT_EQ(planned["devices"].integer(), 2);
}

TEST_F(Tft, UsesTheLauncherThatFitsTheCheckout) {
  struct Row {
    std::string why, source, pytorch, module;
    bool warns = false;
  };
  const std::vector<Row> rows{
      {"needs --local_rank", kFirstRelease, "1.9.0a0+c3d40fd", "torch.distributed.launch"},
      {"would get --local-rank", kFirstRelease, "2.1.0", "torch.distributed.run", true},
      {"takes no rank flag", kSecondRelease, "1.9.0", "torch.distributed.run"},
      {"newest", kNewestRelease, "2.1.0", "torch.distributed.run"},
  };
  env["PYTHONPATH"] = path("site");
  write("site/torch/__init__.py", "");
  for (const Row& row : rows) {
    write("tft/train.py", row.source);
    write("site/torch/version.py", "__version__ = '" + row.pytorch + "'\n");
    const Finished finished = runbench(one_case("plan") + Words{"--format=json"});
    EXPECT_EQ(argv_of(finished.json()["cases"].list().at(0)).at(2), row.module) << row.why;
    EXPECT_EQ(finished.err.find("affinity of GPU 0") != std::string::npos, row.warns) << row.why;
  }
}

TEST_F(Tft, FindsTheModelInsideTheRepository) {
  write("PyTorch/Forecasting/TFT/train.py", kNewestRelease);
  const Value planned = json_of({"plan", "--plugin=tft"})["cases"].list().at(0);
  EXPECT_EQ(planned["commands"].list().at(0)["cwd"].text(), path("PyTorch/Forecasting/TFT"));
}

TEST_F(Tft, RefusesBadInput) {
  const std::vector<std::pair<Words, std::string>> rows{
      {{}, "holds no train.py"},
      {{"--root=absent"}, "absent' does not exist"},
      {{"--root=tft", "--dataset=trafic"}, "did you mean 'traffic'"},
      {{"--root=tft", "--batch-size=0"}, "expected 1 or more"},
      {{"--root=tft", "--sample-data=1000"}, "expected two sizes, found '1000'"},
      {{"--root=tft", "--sample-data=0,many"}, "found '0,many'"},
      {{"--root=tft", "--", "--batch_size=8"}, "give runbench --batch-size"},
      {{"--root=tft", "--", "--res", "/tmp"}, "sets train.py's --results itself"},
      {{"--root=tft", "--devices=0,1", "--gpus=8"}, "needs 8 devices"},
  };
  for (const auto& [flags, message] : rows)
    EXPECT_THAT(refusal(Words{"plan", "--plugin=tft"} + flags), HasSubstr(message));
}

TEST_F(Tft, WarnsBeforeASweepThatCannotWork) {
  EXPECT_THAT(runbench(sweep("plan", 16) + Words{"--data-root=data"}).err,
              AllOf(HasSubstr("electricity_bin' holds no train.bin"), Not(HasSubstr("traffic_bin")),
                    HasSubstr("24 cases will fail"), HasSubstr("48 cases will time fewer than 5")));
  EXPECT_EQ(runbench(one_case("plan")).err, "");
}

TEST_F(Tft, ReadsTheFileAndTheConsoleAlike) {
  const std::string console = tft_console() + kConsoleSummary;
  for (const std::string& log : {tft_file({std::vector(10, 200)}) + tft_summary("200.0"), console,
                                 formats::replaced(console, "Step ", "[rank0]:Step ")}) {
    const Value run = parse_log(log);
    EXPECT_EQ(run["status"].text(), "ok");
    EXPECT_EQ(run["steps"].integer(), 10);
    EXPECT_EQ(figure(run, "throughput"), 200);
    EXPECT_EQ(figure(run, "step_time"), 500);
    EXPECT_EQ(figure(run, "timed_steps"), 6);
    EXPECT_EQ(figure(run, "val_loss"), 0.75);
    EXPECT_EQ(figure(run, "test_p50"), 0.25);
    EXPECT_THAT(texts(run["warnings"]), IsEmpty());
  }
}

TEST_F(Tft, TimesTheStepsThatEachReleaseDoes) {
  const std::vector<std::vector<int>> epochs{{1, 50, 50, 100, 9999}, {1, 50, 50, 300, 9999}};
  const Value newest = parse_log(tft_file(epochs));
  EXPECT_EQ(figure(newest, "timed_steps"), 2);
  EXPECT_THAT(figure(newest, "recomputed_average_ips"), Optional(DoubleEq(150)));
  EXPECT_THAT(texts(newest["warnings"]), Contains(HasSubstr("only 2 timed steps")));
  EXPECT_EQ(figure(parse_log(tft_file(epochs, false)), "timed_steps"), 6);
}

TEST_F(Tft, AnAverageOfZeroIsMissing) {
  const std::string log = tft_file({{1, 2, 3}}) + tft_summary("0");
  const Value bare = parse_log(log);
  EXPECT_EQ(bare["failure"]["kind"].text(), "no_metrics");
  EXPECT_EQ(figure(bare, "throughput"), std::nullopt);

  const Value failure = launch("", log, 0, 3)["failure"];
  EXPECT_EQ(failure["kind"].text(), "no_metrics");
  EXPECT_THAT(failure["hint"].text(), HasSubstr("--sample-data"));
}

TEST_F(Tft, TimestampsTimeAModelThatLogsNoSpeed) {
  const Value run = parse_log(
      "DLL 2021-04-20 11:16:01.5 - Epoch: 0 Iteration: 10  loss : 4.5 \n"
      "DLL 2021-04-20 11:16:03.5 - Epoch: 0 Iteration: 20  loss : 3.5 \n"
      "DLL 2021-04-20 11:19:00.5 - Epoch: 1 Iteration: 30  loss : 3.0 \n"
      "DLL 2021-04-20 11:19:04.5 - Epoch: 1 Iteration: 40  loss : 2.5 \n");
  EXPECT_EQ(figure(run, "step_time"), 300);
}

TEST_F(Tft, ReadsOtherModelsLogs) {
  const std::vector<std::string> logs{
      file_record("[0, 5]", R"("img rate": 10, "note": "a -> b")") +
          file_record(R"("PARAMETER")", R"("loss_scale": 8)") +
          file_record("[0, 5]", R"("lr": null)") + file_record("[1, 5]", R"("img rate": 30)") +
          file_record("[1]", R"("img rate": 80)") + file_record("[]", R"("top1": 7.5)"),
      "DLL 2021-04-20 11:16:01.5 - (0, 5) note : a -> b  img rate : 10 \n"
      "DLL 2021-04-20 11:16:02.5 - (1, 5) lr : 0.1 None img rate : 30 images/s\n"
      "DLL 2021-04-20 11:16:03.5 - (1,) img rate : 80 \n"
      "DLL 2021-04-20 11:16:04.5 - () top1 : 7.5 %\n",
      "DLL 2021-04-20 11:16:01.5 - Epoch: 0 Iteration: 5  img rate : 10 images/s\n"
      "DLL 2021-04-20 11:16:02.5 - Epoch: 1 Iteration: 5  img rate : 30 images/s\n"
      "DLL 2021-04-20 11:16:03.5 - Epoch: 1  img rate : 80 images/s\n"
      "DLL 2021-04-20 11:16:04.5 - Summary: top1 : 7.5 %\n",
  };
  for (const std::string& log : logs) {
    const Value run = parse_log(log);
    EXPECT_EQ(run["status"].text(), "ok") << log;
    EXPECT_EQ(run["steps"].integer(), 3) << log;
    EXPECT_EQ(figure(run, "img rate"), 30) << log;
    EXPECT_EQ(figure(run, "top1"), 7.5) << log;
  }
}

/// DLLogger's own spelling takes a short cut, which any other bypasses.
TEST_F(Tft, ARecordMeansTheSameInAnySpelling) {
  const std::string log =
      file_record("7", R"("loss": 1.50e-1, "a b": -3, "n": NaN, "i": Infinity)", 2) +
      file_record("[0, 5]", R"("loss": 2, "text": "4", "\u00e9": 5, "list": [1])", 3) +
      file_record("[0, 5]", R"("late": 6)", 4) + file_record("9", R"("cut": 7, "short)", 5) +
      file_record("[1,", R"("broken": 8)", 6);
  const std::string usual = formats::replaced(
      log, "DLLL {", R"(DLLL {"timestamp": "1.5", "datetime": "2023-04-03 10:00:13.98", )");
  const Value run = parse_log(usual);
  EXPECT_EQ(run, parse_log(log));
  EXPECT_EQ(figure(run, "late"), 6);
  EXPECT_EQ(run["steps"].integer(), 2);
}

TEST_F(Tft, StepsOfSeveralCountersAreCountedOnceInALongLog) {
  std::string log;
  for (int i = 1; i < 10'000; ++i) {
    log += file_record(fmt::format("[0, {}]", i), R"("loss": 1)") +
           file_record(fmt::format("[0, {}]", i - 1), R"("rate": 2)");
  }
  EXPECT_EQ(parse_log(log)["steps"].integer(), 10'000);
}

TEST_F(Tft, AnotherModelsLossAndSpeedAreFoundByTheirNames) {
  const auto log = [](const std::string& last_loss) {
    return file_record("1", R"("mlm_loss": 9, "train.loss": 3.5, "train.ips": 10)") +
           file_record("2", R"("mlm_loss": 8, "train.ips": 20, "train.loss": )" + last_loss) +
           file_record("3", R"("val.loss": 7, "val.ips": 90)");
  };
  const Value run = parse_log(log("2.5"));
  EXPECT_EQ(figure(run, "loss"), 2.5);
  EXPECT_EQ(figure(run, "throughput"), 20);
  EXPECT_EQ(parse_log(log("NaN"))["failure"]["kind"], "diverged");
}

TEST_F(Tft, ASummaryMayHaveNoStepAtAll) {
  const Value run = parse_log(
      "DLL 2021-04-20 11:16:01.5 - Iteration: 1  step_loss : 2.5 \n"
      "DLL 2021-04-20 11:16:02.5 -  seconds : 9.5  training_sequences_per_second : 80.5 \n");
  EXPECT_EQ(run["status"], "ok");
  EXPECT_EQ(figure(run, "throughput"), 80.5);
}

TEST_F(Tft, AModelsOwnTotalAndUnitAreKept) {
  const Value run =
      parse_log(R"(DLLL {"type": "METADATA", "metric": "ips", "metadata": {"unit": "images/s"}})"
                "\n" +
                file_record("1", R"("ips": 10)") + file_record("2", R"("ips": 10)") +
                file_record("[]", R"("ips": 4)"));
  EXPECT_EQ(figure(run, "ips"), 4);
  EXPECT_EQ(run["metrics"]["ips"]["unit"].text(), "images/s");
}

TEST_F(Tft, TheLastAttemptInALogDecides) {
  const std::string appended =
      file_record("1", R"("ips": 10)", 5) + file_record("[]", R"("ips": 10)", 6) +
      file_record(R"("PARAMETER")", R"("seed": 1)", 0.1) + file_record("1", R"("ips": 20)");
  for (const std::string& log : {appended, tft_console() + kConsoleSummary + tft_console()}) {
    const Value run = parse_log(log);
    EXPECT_EQ(run["status"].text(), "incomplete");
    EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("started again")));
  }
}

TEST_F(Tft, SkipsDamagedRecordsAndSaysSo) {
  const Value run = parse_log("DLLL {\"step\": 1, \"da\nDLLL {\"step\": {}, \"data\": 3}\n" +
                              file_record("-1e99", R"("loss": [1])") + tft_summary("5"));
  EXPECT_EQ(figure(run, "throughput"), 5);
  EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("2 damaged DLLogger records")));
}

TEST_F(Tft, NamesTheCauseOfAFailure) {
  struct Row {
    std::string ending, kind, hint;
  };
  const std::string traceback = "Traceback (most recent call last):\n";
  const std::vector<Row> rows{
      {"Step 10    | loss : nan None items/s : 200.0 items/s\n", "diverged", "learning rate"},
      {traceback + "    os.sched_setaffinity(0, affinity)\nOSError: [Errno 22] Invalid argument\n",
       "exit", "--affinity disabled"},
      {traceback + "FileNotFoundError: [Errno 2] No such file or directory: '/d/train.bin'\n",
       "usage", "--data-root"},
  };
  for (const Row& row : rows) {
    const Value failure = parse_log(tft_console() + row.ending)["failure"];
    EXPECT_EQ(failure["kind"].text(), row.kind);
    EXPECT_THAT(failure["hint"].text(), HasSubstr(row.hint));
  }
  EXPECT_EQ(parse_log(file_record("3", R"("loss": NaN)"))["failure"]["kind"].text(), "diverged");
}

TEST_F(Tft, TheFileReplacesTheConsoleOnlyIfItHoldsAsMuch) {
  const std::string file = tft_file({std::vector(10, 200)}) + tft_summary("200.0");
  struct Row {
    std::string why, file;
    double loss = 0;
  };
  for (const Row& row : std::vector<Row>{{"whole", file, 0.12345678},
                                         {"empty", "", 0.123457},
                                         {"cut", file.substr(0, file.size() / 2), 0.123457}}) {
    const Value run = launch(tft_console() + kConsoleSummary, row.file, 0, 0);
    EXPECT_EQ(figure(run, "loss"), row.loss) << row.why;
    EXPECT_EQ(figure(run, "throughput"), 200) << row.why;
    EXPECT_EQ(figure(run, "timed_steps"), 6) << row.why;
  }
}

TEST_F(Tft, SuccessNeedsBothTheExitCodeAndTheSummary) {
  EXPECT_EQ(launch(tft_console(), "", 0, 3)["failure"]["kind"].text(), "no_metrics");
  EXPECT_EQ(launch(tft_console() + kConsoleSummary, "", 1, 3)["failure"]["kind"].text(), "exit");
}

TEST_F(Tft, ReportsSpeedUpScalingAndTheBestCase) {
  const Words job = with_job(R"(rate=100
[[ $* == *node=2* ]] && rate=180
[[ $* == *--use_amp* ]] && rate=$((rate * 3 / 2))
echo "Finished | average_ips : $rate items/s")");
  const Value results =
      json_of(traffic("run") + job + Words{"--gpus=1,2", "--affinity=single", "--out=out"});
  const Value& both = results["cases"].list().at(2);
  ASSERT_EQ(both["id"].text(), "affinity=single,amp=true,batch_size=50,dataset=traffic,gpus=2");
  EXPECT_DOUBLE_EQ(both["ratios"]["amp_speedup"].number(), 1.5);
  EXPECT_DOUBLE_EQ(both["ratios"]["scaling_efficiency"].number(), 0.9);
  EXPECT_THAT(texts(results["best_by"]), ElementsAre("dataset"));
}

class TftCorpus : public Tft {
 protected:
  void SetUp() override {
    if (!fs::is_directory(corpus_path("tft"))) GTEST_SKIP() << "there is no corpus";
  }

  static void expect_figure(const Value& run, const std::string& name, const Value& want) {
    const std::optional<double> found = figure(run, name);
    if (want.is_null()) {
      EXPECT_TRUE(!found || std::isnan(*found)) << name;
    } else {
      EXPECT_THAT(found, Optional(::testing::DoubleNear(want.number(), want.number() * 1e-12)))
          << name;
    }
  }

  static void expect_figures(const Value& run, const Value& want) {
    for (const auto& [key, value] : want["summary"].map()) {
      const bool is_rate = key == "average_ips";
      expect_figure(run, is_rate ? "throughput" : key,
                    is_rate && value.number() == 0 ? Value() : value);
    }
    for (const std::string key :
         {"timed_steps", "recomputed_average_ips", "final_loss", "val_loss"}) {
      if (want.find(key) != nullptr)
        expect_figure(run, key == "final_loss" ? "loss" : key, want[key]);
    }
  }

  /// A summary overrides the median of the steps, so those are read without it.
  void expect_medians(const std::string& log, const Value& series) {
    Words lines = formats::split(log, "\n");
    std::erase_if(lines, ::testing::Matches(HasSubstr(R"("step": [],)")));
    const Value run = parse_log(formats::join(lines, "\n"));
    for (const auto& [key, want] : series.map()) expect_figure(run, key, want["median"]);
  }
};

TEST_F(TftCorpus, EveryLogGivesItsExpectedValues) {
  const std::map<std::string, std::string> statuses{
      {"completed", "ok"}, {"incomplete", "incomplete"}, {"failed:nan", "failed"}};
  int logs = 0;
  for (const fs::path& file : fs::directory_iterator(corpus_path("tft"))) {
    if (file.extension() != ".log") continue;
    SCOPED_TRACE(file);
    ++logs;
    const Value want = formats::read_json(file.string() + ".expected.json");
    const std::string log = formats::read_text(file);
    const Value run = parse_log(log, {"--plugin=tft"});
    EXPECT_EQ(parse_log(log), run) << "the format is detected";
    // The corpus says how each job ended. These two ended without measuring anything.
    const bool measured_nothing =
        file.stem() == "typed-tft-16gpu-zero-ips" || file.stem() == "fastpitch-2022-no-steps";
    EXPECT_EQ(run["status"].text(),
              measured_nothing ? "failed" : statuses.at(want["status"].text()));
    EXPECT_EQ(run["steps"], want["steps"]);
    expect_figures(run, want["metrics"]);
    expect_medians(log, want["metrics"]["series"]);
  }
  EXPECT_GT(logs, 0);
}

TEST_F(TftCorpus, ThePlanIsTheScriptsWithoutItsFaults) {
  write("tft/train.py", kFirstRelease);
  const Value recorded = formats::read_json(corpus_path("tft/seed-commands.json"));
  for (const int pool : {8, 16}) {
    const Value::List& commands = recorded[fmt::format("with_{}_gpus", pool)].list();
    const Value plan = json_of(sweep("plan", pool) + Words{"--python=python"});
    ASSERT_EQ(plan["cases"].list().size(), commands.size());
    for (std::size_t i = 0; i < commands.size(); ++i) {
      Words want = texts(commands[i]);
      std::ranges::replace(want, std::string("--sample"), std::string("--sample_data"));
      want.pop_back();  // The second half of the script's unquoted directory name.
      want.back() = "<run_dir>";
      EXPECT_EQ(argv_of(plan["cases"].list()[i]), want);
    }
  }
}

TEST_F(Tft, TakesAnotherModelsSpeedAsItsThroughput) {
  const auto record = [](const std::string& step, const std::string& rate) {
    return "DLL 2025-01-02 03:04:05.06 - (" + step + ") train_frames/s : " + rate + " \n";
  };
  const std::string steps = record("0, 1", "1") + record("0, 2", "2k") + record("0, 3", "6k");
  const Value cut = parse_log(steps)["metrics"]["throughput"];
  EXPECT_DOUBLE_EQ(cut["value"].number(), 3000) << "the harmonic mean, without the first step";
  EXPECT_EQ(cut["unit"], "frames/s");
  EXPECT_EQ(parse_log(steps + record("", "2900"))["metrics"]["throughput"]["value"], 2900);
}

}  // namespace
}  // namespace runbench::test
