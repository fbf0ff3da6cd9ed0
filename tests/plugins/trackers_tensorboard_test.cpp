// TensorBoard's event files, and through them what all trackers share: the choice of tags,
// restarts, and the search of a directory.
#include <fstream>

#include "trackers_workspace.hpp"

namespace runbench::test {
namespace {

using namespace tracker;

class TensorBoard : public TrackerWorkspace {
 protected:
  static Records loss_events() { return events_of("loss", {{1, 4}, {2, 3}, {3, 2}, {4, 1}}); }

  /// Writes four steps, in which each tag keeps its value.
  void write_constants(const Scalars& scalars) {
    Records events;
    for (int step = 1; step <= 4; ++step) {
      for (const auto& [tag, value] : scalars) events.push_back(scalar(step, 2 * step, tag, value));
    }
    write_events("tb", events);
  }
};

TEST_F(TensorBoard, ReadsEveryEncodingOfAScalarAndNothingElse) {
  const std::string as_scalars = plugin_data("scalars");
  const auto tensor = [](int type, const std::string& data) {
    return nested(8, integer(1, type) + data);
  };
  write_events("tb", {scalar(0, 0, "loss", 3),
                      summary(0, 0, "packed", tensor(1, nested(5, raw(1.5F))) + as_scalars),
                      summary(1, 0, "packed", tensor(1, nested(5, raw(2.5F)))),
                      summary(0, 0, "unpacked", as_scalars + tensor(1, fixed(5, 3.5F))),
                      summary(0, 0, "bytes", tensor(1, nested(4, raw(4.5F))) + as_scalars),
                      summary(0, 0, "double", tensor(2, nested(6, raw(16777217.0))) + as_scalars),
                      summary(0, 0, "histogram",
                              tensor(2, nested(4, raw(1.0))) + plugin_data("histograms"))});
  const Value run = run_in("tb");
  EXPECT_EQ(curve(run, "packed"), (Curve{{0, 1.5}, {1, 2.5}}));
  EXPECT_EQ(figure(run, "unpacked"), 3.5);
  EXPECT_EQ(figure(run, "bytes"), 4.5);
  EXPECT_EQ(figure(run, "double"), 16777217);
  EXPECT_TRUE(run["metrics"]["histogram"].is_null());
}

TEST_F(TensorBoard, FindsTheSharedMetrics) {
  struct Row {
    const char* why;
    Scalars tags;
    const char* metric;
    double value;
    const char* unit;
  };
  const Scalars titan{{"loss_metrics/global_avg_loss", 3},
                      {"loss_metrics/global_max_loss", 4},
                      {"throughput(tps)", 900},
                      {"memory/max_active(GiB)", 10},
                      {"memory/max_reserved(GiB)", 12},
                      {"memory/max_reserved(%)", 50}};
  const Scalars megatron{{"lm loss", 3},       {"lm loss vs samples", 5},
                         {"loss-scale", 1024}, {"iteration-time", 0.5},
                         {"throughput", 400},  {"mem-max-allocated-bytes", 0x1p31}};
  const std::vector<Row> rows{
      {"torchtitan's mean over ranks", titan, "loss", 3, ""},
      {"torchtitan's speed is for one device", titan, "throughput", 900, "tokens/s/GPU"},
      {"torchtitan's console shows this memory", titan, "peak_memory", 12, "GiB"},
      {"Megatron's copy counts samples", megatron, "loss", 3, ""},
      {"Megatron logs seconds", megatron, "step_time", 500, "ms"},
      {"Megatron's throughput is no token rate", megatron, "throughput", 400, "TFLOP/s/GPU"},
      {"Megatron logs bytes", megatron, "peak_memory", 2, "GiB"},
      {"evaluation is not training", {{"Loss/test", 5}, {"Loss/train", 3}}, "loss", 3, ""},
      {"a step's value, not a mean", {{"loss_epoch", 5}, {"loss_step", 3}}, "loss", 3, ""},
      {"the whole, not a part", {{"aux_loss", 5}, {"loss", 3}}, "loss", 3, ""},
      {"two copies are no choice", {{"a_loss", 3}, {"b_loss", 3}}, "loss", 3, ""},
      {"the largest memory", {{"gpu0_mem_mb", 512}, {"gpu1_mem_gb", 2}}, "peak_memory", 2, "GiB"},
      {"one speed in two units",
       {{"samples_per_sec", 4}, {"tokens_per_sec", 900}},
       "throughput",
       900,
       "tokens/s"},
      {"timestamps give the step time", {{"loss", 3}}, "step_time", 2000, "ms"},
      {"also without a loss", {{"accuracy", 3}}, "step_time", 2000, "ms"},
      {"a time without a unit is not used",
       {{"loss", 3}, {"step_time", 7}},
       "step_time",
       2000,
       "ms"},
  };
  for (const Row& row : rows) {
    write_constants(row.tags);
    const Value run = run_in("tb");
    EXPECT_EQ(run["status"], "ok") << row.why;
    EXPECT_EQ(figure(run, row.metric), row.value) << row.why;
    const Value& unit = run["metrics"][row.metric]["unit"];
    EXPECT_EQ(unit.is_null() ? "" : unit.text(), row.unit) << row.why;
  }
}

TEST_F(TensorBoard, CountsThePausesThatALoggedStepTimeLeavesOut) {
  const auto write_run = [&](const char* folder, double pause) {
    Records events;
    for (int step = 1; step <= 100; ++step) {
      const int pauses = step / 10;
      const double time = 0.5 * step + pause * pauses + 0.001;
      events.push_back(scalar(step, time, "loss", 3));
      events.push_back(scalar(step, time, "step_time_ms", 500));
    }
    write_events(folder, events);
  };
  write_run("base", 2);
  write_run("twin", 2);
  write_run("slow", 6);
  EXPECT_EQ(figure(run_in("slow"), "step_time"), 500);
  EXPECT_EQ(runbench({"compare", "base", "twin"}).code, 0);
  EXPECT_EQ(runbench({"compare", "base", "slow"}).code, 1);
}

TEST_F(TensorBoard, RefusesAnAmbiguousLossUntilAFlagChoosesIt) {
  write_constants({{"loss_D", 1}, {"loss_G", 2}});
  const Value refused = run_in("tb");
  EXPECT_EQ(refused["failure"]["kind"], "no_metrics");
  EXPECT_THAT(refused["failure"]["message"].text(),
              HasSubstr("--field 'loss=loss_D', --field 'loss=loss_G'"));
  EXPECT_TRUE(std::isnan(figure(refused, "loss")));

  for (const Words& naming : {Words{"--plugin", "trackers"}, Words{"--parser", "tensorboard"}})
    EXPECT_EQ(figure(run_in("tb", naming + Words{"--field", "loss=loss_D"}), "loss"), 1);
  const Words choose{"--field"};
  EXPECT_EQ(figure(run_in("tb", choose + Words{"loss=loss_G"}), "loss"), 2);
  EXPECT_THAT(run_in("tb", choose + Words{"loss=g"})["failure"]["message"].text(),
              AllOf(HasSubstr("no tag 'g'"), HasSubstr("loss=loss_G")));
  EXPECT_THAT(refusal(Words{"parse", "tb"} + choose + Words{"speed=loss_G"}), HasSubstr("'speed'"));
}

TEST_F(TensorBoard, KeepsTheLastValueOfEachStep) {
  struct Row {
    const char* why;
    std::vector<Records> launches;
    Curve loss;
  };
  const auto later = [](const Curve& points) { return events_of("loss", points, 1000); };
  const std::vector<Row> rows{
      {"a restart repeats steps",
       {loss_events(), later({{3, 7}, {4, 6}, {5, 5}})},
       {{1, 4}, {2, 3}, {3, 7}, {4, 6}, {5, 5}}},
      {"a restart that got less far", {loss_events(), later({{2, 7}})}, {{1, 4}, {2, 7}}},
      {"a purge with nothing after it", {loss_events(), {purge(3)}}, {{1, 4}, {2, 3}}},
      {"a restart in the same file",
       {loss_events() + later({{2, 7}, {3, 6}})},
       {{1, 4}, {2, 7}, {3, 6}}},
      {"a restart from the first step", {loss_events(), later({{1, 7}, {2, 6}})}, {{1, 7}, {2, 6}}},
      {"a corrected first value",
       {loss_events() + later({{1, 9}})},
       {{1, 9}, {2, 3}, {3, 2}, {4, 1}}},
      {"one corrected value", {loss_events() + later({{2, 9}})}, {{1, 4}, {2, 9}, {3, 2}, {4, 1}}},
      {"a resumption that repeats nothing",
       {loss_events(), later({{5, 7}, {6, 6}})},
       {{1, 4}, {2, 3}, {3, 2}, {4, 1}, {5, 7}, {6, 6}}},
      {"no step was given",
       {{scalar(0, 0, "loss", 3), scalar(0, 2, "loss", 2), scalar(0, 4, "loss", 1)}},
       {{0, 3}, {1, 2}, {2, 1}}},
  };
  for (const Row& row : rows) {
    fs::remove_all(path("tb"));
    int launch = 0;
    for (const Records& events : row.launches) write_events("tb", events, launch++);
    const Value run = run_in("tb");
    EXPECT_EQ(curve(run, "loss"), row.loss) << row.why;
    for (const auto& [step, time] : curve(run, "step_time")) EXPECT_EQ(time, 2000) << row.why;
  }
}

TEST_F(TensorBoard, TagsThatAreLoggedAtDifferentIntervalsStayAlignedOverTheEpochs) {
  Records events;
  for (int total = 0; total < 10; ++total) {
    events.push_back(scalar(total % 5, 2 * total, "lr", 1));
    if (total % 5 % 3 == 0) events.push_back(scalar(total % 5, 2 * total, "loss", 20 - total));
    if (total % 5 == 4) events.push_back(scalar(total / 5, 2 * total, "val_loss", 7));
  }
  write_events("tb", events);
  const Value run = run_in("tb");
  EXPECT_EQ(curve(run, "loss"), (Curve{{0, 20}, {3, 17}, {5, 15}, {8, 12}}));
  EXPECT_EQ(curve(run, "val_loss"), (Curve{{0, 7}, {1, 7}}));
  EXPECT_EQ(figure(run, "sustained_step_time"), 2000);
}

TEST_F(TensorBoard, ARestartVoidsWhatOnlyTheEarlierLaunchLogged) {
  write_events("tb", loss_events() + Records{scalar(4, 7, "tokens_per_sec", 900)});
  write_events("tb", events_of("loss", {{1, 8}, {2, 7}}, 1000), 1);
  EXPECT_TRUE(std::isnan(figure(run_in("tb"), "throughput")));
}

TEST_F(TensorBoard, TheLossOfAnEarlierRunDoesNotPassForThatOfTheLast) {
  write_events("tb", events_of("train/loss", {{1, 4}, {2, 3}}));
  write_events("tb", events_of("loss", {{1, 8}, {2, 7}}, 1000), 1);
  EXPECT_THAT(run_in("tb")["failure"]["message"].text(), HasSubstr("2 tags could be the loss"));
}

TEST_F(TensorBoard, ARecordOverTheLimitIsSkipped) {
  constexpr std::uint64_t kSize = std::uint64_t{65} << 20U;
  const fs::path file = write("events", event_file({}) + with_checksum(raw(kSize)));
  fs::resize_file(file, fs::file_size(file) + kSize + 4);
  std::ofstream(file, std::ios::app) << event_file(loss_events());
  EXPECT_EQ(figure(run_in("events"), "loss"), 1);
}

TEST_F(TensorBoard, PointsThatWereWrittenInOneGoGiveNoStepTime) {
  write_events(
      "tb", {scalar(1, 1e-5, "loss", 3), scalar(2, 2e-5, "loss", 2), scalar(3, 3e-5, "loss", 1)});
  EXPECT_TRUE(std::isnan(figure(run_in("tb"), "step_time")));
}

TEST_F(TensorBoard, ACutOrDamagedFileIsIncompleteAndHasOnlyRightValues) {
  const Records events = loss_events();
  const std::string whole = event_file(events);
  const std::size_t third = event_file({events[0], events[1]}).size();
  const std::size_t fourth = event_file({events[0], events[1], events[2]}).size();
  Words files;
  for (std::size_t at = third; at < fourth; ++at) {
    std::string flipped = whole;
    flipped[at] ^= 0x10;
    files.push_back(write(fmt::format("flipped-{}", at), flipped));
    if (at > third) files.push_back(write(fmt::format("cut-{}", at), whole.substr(0, at)));
  }
  const Value results = json_of(Words{"parse"} + files, 3);
  ASSERT_EQ(results["cases"].list().size(), files.size());
  for (const Value& result : results["cases"].list()) {
    EXPECT_EQ(result["status"], "incomplete") << result["id"].text();
    EXPECT_EQ(figure(result, "loss"), 3) << result["id"].text();
  }
}

TEST_F(TensorBoard, ACutFileIsWholeAgainOnceALaterLaunchGoesOn) {
  const fs::path killed = write_events("tb", loss_events());
  fs::resize_file(killed, fs::file_size(killed) - 3);
  write_events("tb", {}, 1);
  EXPECT_EQ(run_in("tb")["status"], "incomplete");
  write_events("tb", events_of("loss", {{4, 1}, {5, 0.5}}, 1000), 2);
  EXPECT_EQ(run_in("tb")["status"], "ok");
}

TEST_F(TensorBoard, AShorterRunDoesNotPassAgainstALongerOne) {
  write_events("base", events_of("loss", {{1, 2}, {2, 2}, {3, 2}, {4, 2}, {5, 2}, {6, 2}}));
  write_events("new", events_of("loss", {{1, 2}, {2, 2}, {3, 2}}));
  EXPECT_EQ(runbench({"compare", "base", "base"}).code, 0);
  EXPECT_EQ(runbench({"compare", "base", "new"}).code, 3);
}

TEST_F(TensorBoard, SideFoldersBelongToTheirRun) {
  write_events("keras/train", events_of("epoch_loss", {{0, 3}, {1, 2}}));
  write_events("keras/validation", events_of("epoch_loss", {{0, 5}, {1, 4}}));
  const Value keras = run_in("keras");
  EXPECT_EQ(figure(keras, "loss"), 2);
  EXPECT_EQ(figure(keras, "validation/epoch_loss"), 4);

  write_events("torch", {});
  write_events("torch/Loss_train", events_of("Loss", {{0, 3}, {1, 2}}));
  write_events("torch/Loss_val", events_of("Loss", {{0, 5}, {1, 4}}));
  const std::string rate = nested(1, nested(1, "lr") + nested(2, fixed(2, 0.25)));
  write_events("torch/1700.5",
               {summary(0, 0, "_hparams_", plugin_data("hparams", nested(3, rate)))});
  const Value::List torch = cases_in("torch");
  ASSERT_EQ(torch.size(), 1);
  EXPECT_EQ(figure(torch[0], "loss"), 2);
  EXPECT_EQ(torch[0]["settings"]["lr"], 0.25);
}

TEST_F(TensorBoard, TheRunsOfADirectoryPairByTheirFolders) {
  for (const fs::path side : {"base", "new"}) {
    write_events(side / "deep/down/small", loss_events());
    write_events(side / "large", loss_events());
    write_events(side / "idle-rank", {});
    for (const char* skipped : {".cache", "venv/site-packages", "results/runs", "fms/exp_0"})
      write_events(side / skipped, loss_events());
    write(side / "results/sweep.json", "{}");
    write(side / "fms/script.json", "{}");
    fs::create_directory_symlink(".", path(side / "loop"));
  }
  EXPECT_THAT(column(json_of({"compare", "base", "new/"})["cases"], "id"),
              ElementsAre("run=deep/down/small", "run=large"));
}

TEST_F(TensorBoard, WorksInAHistoryAReportAndAnExplanation) {
  write_constants({{"train/loss", 3}});
  EXPECT_EQ(runbench({"history", "add", "--db", "history.db", "tb"}).code, 0);
  EXPECT_THAT(runbench({"report", "tb", "--format", "html"}).out, HasSubstr("<svg"));
  EXPECT_THAT(runbench({"parse", "tb", "--explain"}).out,
              AllOf(HasSubstr("loss is read from train/loss"), HasSubstr("step 4 gave 3\n")));
}

TEST_F(TensorBoard, ALaunchedJobTakesTheChosenTagButNothingFromADamagedFile) {
  const auto launch = [&](const Words& flags) {
    const Value results =
        json_of(Words{"run"} + flags + Words{"--", "cp", "-r", "tb", "{run_dir}"});
    return results["cases"].list().at(0)["runs"].list().at(0);
  };
  write_constants({{"loss_D", 1}, {"loss_G", 2}});
  EXPECT_THAT(texts(launch({})["warnings"]), Contains(HasSubstr("--field 'loss=loss_G'")));
  EXPECT_EQ(figure(launch({"--field", "loss=loss_G"}), "loss"), 2);

  const fs::path file = write_events("tb", loss_events());
  std::string bytes = read(file);
  bytes[bytes.size() - 6] ^= 1;
  write(file, bytes);
  const Value damaged = launch({});
  EXPECT_TRUE(std::isnan(figure(damaged, "loss")));
  EXPECT_THAT(texts(damaged["warnings"]), Contains(HasSubstr("is damaged at byte")));
}

TEST_F(TensorBoard, TheRunsThatOneJobLeftAreNotMixed) {
  write_events("tb/first", loss_events());
  write_events("tb/second", loss_events());
  const auto run_with = [&](const std::string& log_files) {
    return runbench({"--plugin", "command", "--parser", "trackers", "--log-files", log_files, "--",
                     "cp", "-r", "tb", "{run_dir}"});
  };
  EXPECT_EQ(run_with("tb/first").code, 0);
  const Finished both = run_with("tb");
  EXPECT_EQ(both.code, 3);
  EXPECT_THAT(both.out, HasSubstr("more than one run"));
}

}  // namespace
}  // namespace runbench::test
