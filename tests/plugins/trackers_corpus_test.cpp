// Files that the real libraries wrote, against the series that their own readers give.
#include "trackers_workspace.hpp"

namespace runbench::test {
namespace {

class TrackerCorpus : public TrackerWorkspace {
 protected:
  void SetUp() override {
    if (!fs::exists(corpus_path("trackers"))) GTEST_SKIP() << "there is no corpus";
  }

  static std::string source(const std::string& name) { return corpus_path("trackers/" + name); }
  Value expected(const std::string& name) { return read_json(source(name + ".expected.json")); }

  /// Writes each value so that NaN equals NaN. MLflow's database has no infinity.
  static std::map<std::int64_t, std::string> spelled(const Curve& points) {
    std::map<std::int64_t, std::string> spellings;
    for (const auto& [step, value] : points)
      spellings[step] = Value(std::abs(value) > 1e308 ? value * 2 : value).text();
    return spellings;
  }

  static void expect_series(const Value& run, const Value& scalars,
                            const std::string& prefix = "") {
    ASSERT_FALSE(scalars.map().empty());
    for (const auto& [tag, points] : scalars.map()) {
      Curve last_written;
      for (const Value& point : points.list())
        last_written[point.list()[0].integer()] = point.list()[1].number();
      EXPECT_EQ(spelled(curve(run, prefix + tag)), spelled(last_written)) << prefix << tag;
    }
  }
};

TEST_F(TrackerCorpus, TensorBoard) {
  for (const char* name : {"tensorboard-plain", "tensorboard-purged", "tensorboard-restarted",
                           "tensorboard-tf2", "hf-trainer"}) {
    SCOPED_TRACE(name);
    const Value run = run_in(source(name));
    EXPECT_EQ(run["status"], "ok");
    const Value folders = expected(name)["runs"];
    for (const auto& [folder, facts] : folders.map())
      expect_series(run, facts["scalars"], folder == folders.map()[0].first ? "" : folder + '/');
  }
  const Value plain = cases_in(source("tensorboard-plain")).at(0);
  EXPECT_EQ(figure(plain, "loss"), 0.78125);
  EXPECT_EQ(plain["settings"]["optimizer"], "adamw");
}

TEST_F(TrackerCorpus, TrainerStateAndCsv) {
  const Value state = run_in(source("hf-trainer/trainer_state.json"));
  expect_series(state, expected("hf-trainer")["trainer_state"]["scalars"]);
  EXPECT_EQ(figure(state, "throughput"), 66.479);
  for (const char* name : {"keras-csv", "lightning-csv"})
    expect_series(run_in(source(name)), expected(name)["scalars"]);
  EXPECT_EQ(figure(run_in(source("lightning-csv")), "loss"), 0.23013836145401);
}

TEST_F(TrackerCorpus, Wandb) {
  for (const char* name : {"wandb-finished", "wandb-old"})
    expect_series(run_in(source(name)), expected(name)["scalars"]);
  const Value killed = run_in(source("wandb-killed"));
  EXPECT_EQ(killed["status"], "incomplete");
  const Value ends = expected("wandb-killed")["scalars_first_and_last"];
  for (const auto& [tag, facts] : ends.map()) {
    const Curve points = curve(killed, tag);
    EXPECT_EQ(points.size(), facts["count"].integer());
    for (const char* end : {"first", "last"})
      EXPECT_EQ(points.at(facts[end].list()[0].integer()), facts[end].list()[1].number());
  }
}

TEST_F(TrackerCorpus, Mlflow) {
  for (const char* name : {"mlflow-files", "mlflow-sqlite"}) {
    SCOPED_TRACE(name);
    const Value::List cases = cases_in(source(name));
    EXPECT_THAT(column(cases, "status"), ElementsAre("ok", "failed", "incomplete"));
    const Value runs = expected(name)["runs"];
    for (const Value& result : cases) {
      const Value& facts = runs[result["params"]["run"].text()];
      const Value& run = result["runs"].list().at(0);
      expect_series(run, facts["scalars"]);
      EXPECT_EQ(figure(run, "loss"), facts["latest"]["train/loss"].number());
    }
  }
}

}  // namespace
}  // namespace runbench::test
