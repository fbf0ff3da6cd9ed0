// The formats other than TensorBoard's.
#include <limits>
#include <tuple>

#include "trackers_workspace.hpp"

namespace runbench::test {
namespace {

using namespace tracker;

class Wandb : public TrackerWorkspace {
 protected:
  static Records losses() { return {history(0, 0, {{"loss", 3}}), history(1, 2, {{"loss", 2}})}; }
};

TEST_F(Wandb, ReadsNestedKeysAndLongRecordsButNoMedia) {
  const auto nested_item = [](const char* outer, const char* inner, const char* json) {
    return nested(1, nested(2, outer) + nested(2, inner) + nested(16, json));
  };
  write("run-a.wandb",
        wandb_file({history(0, 0, {{"loss", 3}},
                            nested_item("new", "rate", "5") + item("old", R"({"rate": 6})") +
                                item("text", '"' + std::string(70'000, 'x') + '"') +
                                item("image", R"({"_type": "image-file", "width": 8})") +
                                nested_item("plot", "_type", R"("table")") +
                                nested_item("plot", "size", "9")),
                    exit_record(0)}));
  const Value run = run_in("run-a.wandb");
  EXPECT_EQ(run["status"], "ok");
  EXPECT_EQ(figure(run, "new.rate"), 5);
  EXPECT_EQ(figure(run, "old.rate"), 6);
  for (const char* name : {"image.width", "plot.size", "_timestamp"})
    EXPECT_TRUE(run["metrics"][name].is_null()) << name;
}

TEST_F(Wandb, TheTrainersStepOutranksTheCountOfCalls) {
  write("run-a.wandb",
        wandb_file({history(0, 0, {{"train/loss", 3}, {"train/global_step", 10}}),
                    history(1, 20, {{"train/loss", 2}, {"train/global_step", 20}})}));
  const Value run = run_in("run-a.wandb");
  EXPECT_EQ(curve(run, "loss"), (Curve{{10, 3}, {20, 2}}));
  EXPECT_EQ(figure(run, "step_time"), 2000);
}

TEST_F(Wandb, TheExitRecordDecidesTheStatus) {
  const std::string finished =
      wandb_file(losses() + Records{history(2, 4, {{"loss", 1}}), exit_record(0)});
  std::string damaged = finished;
  damaged[wandb_file(losses()).size() + 20] ^= 1;
  const std::vector<std::tuple<std::string, const char*, double>> rows{
      {finished, "ok", 1},
      {wandb_file(losses() + Records{exit_record(1)}), "failed", 2},
      {wandb_file(losses()), "incomplete", 2},
      {finished.substr(0, wandb_file(losses()).size() + 20), "incomplete", 2},
      {damaged, "incomplete", 2},
  };
  for (const auto& [bytes, status, loss] : rows) {
    const Value run = run_in(write("run-a.wandb", bytes));
    EXPECT_EQ(run["status"], status);
    EXPECT_EQ(figure(run, "loss"), loss) << status;
  }
}

TEST_F(Wandb, TheLaunchesOfAResumedRunAreJoined) {
  write("wandb/run-20260101_000000-a/run-a.wandb", wandb_file(losses()));
  write(
      "wandb/offline-run-20260102_000000-a/run-a.wandb",
      wandb_file({history(1, 900, {{"loss", 5}}), history(2, 902, {{"loss", 4}}), exit_record(0)}));
  const Value run = run_in("wandb");
  EXPECT_EQ(run["status"], "ok");
  EXPECT_EQ(curve(run, "loss"), (Curve{{0, 3}, {1, 5}, {2, 4}}));
}

TEST_F(Wandb, TheLogNamesTheCauseOfAnExitThatWasRecorded) {
  write("run-a.wandb", wandb_file(losses() + Records{exit_record(1)}));
  const Value results = json_of(
      {"run", "--", "sh", "-c",
       "cp run-a.wandb {run_dir}; echo 'torch.OutOfMemoryError: CUDA out of memory.'; exit 1"},
      3);
  EXPECT_EQ(results["cases"].list().at(0)["runs"].list().at(0)["failure"]["kind"], "oom");
}

TEST_F(Wandb, NoReportHasTheCredentialsOrPathsOfTheConfiguration) {
  const std::string config =
      item("optimizer", R"({"name": "adamw", "lr": 0.5})") + item("max_tokens", "512") +
      item("db_pw", R"("private1")") + item("user", R"("private2")") +
      item("data", R"("/home/private3/data")") + item("/home/private4", "1") +
      item("x", R"("private5aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa")") + item("argv", R"(["private6"])");
  write("run-a.wandb", wandb_file(losses() + Records{nested(5, config), exit_record(1)}));
  EXPECT_EQ(
      cases_in("run-a.wandb").at(0)["settings"],
      Value(Value::Map{{"optimizer.name", "adamw"}, {"optimizer.lr", 0.5}, {"max_tokens", 512}}));
  for (const char* format : {"terminal", "json", "markdown", "junit", "html"}) {
    const Finished report = runbench({"report", "run-a.wandb", "--format", format});
    EXPECT_THAT(report.out, AllOf(HasSubstr("exited with code 1"), Not(HasSubstr("private"))));
  }
  runbench({"--plugin", "command", "--parser", "trackers", "--log-files", "run-a.wandb", "--out",
            "out", "--", "cp", "run-a.wandb", "{run_dir}"});
  EXPECT_THAT(read("out/report.html"),
              AllOf(HasSubstr("exited with code 1"), Not(HasSubstr("private"))));
}

class Mlflow : public TrackerWorkspace {
 protected:
  void write_run(const std::string& name, int status, const std::string& loss,
                 const std::string& stage = "active") {
    const fs::path folder = "mlruns/1/id-" + name;
    write(folder / "meta.yaml",
          fmt::format("lifecycle_stage: {}\nrun_name: {}\nstatus: {}\n", stage, name, status));
    write(folder / "metrics/train/loss", loss);
  }

  static std::string finished_run() {
    return insert_run("a", "FINISHED") + insert_metric("a", 0, 0, "loss", 3) +
           insert_metric("a", 1, 2, "loss", 2);
  }

  std::map<std::string, std::string> files_in(const fs::path& folder) const {
    std::map<std::string, std::string> files;
    for (const fs::directory_entry& entry : fs::directory_iterator(path(folder)))
      files[entry.path().filename()] = read(entry.path());
    return files;
  }
};

TEST_F(Mlflow, EachRunOfTheFileStoreIsACase) {
  write_run("a", 3, "2000 2 1 dataset digest\n0 3 0\n");
  write_run("b", 3, "0 3\n2000 2\n");
  write_run("c", 4, "0 2 0\n");
  write_run("d", 1, "0 2 0\n");
  write_run("e", 3, "0 2 0\n2000 1.2");
  write_run("f", 3, "0 2 0\n2000 1x 1\n4000 1 2\n");
  write_run("g", 3, "0 2 0\n", "deleted");
  write("mlruns/1/id-a/params/optimizer/lr", "0.001");
  write_events("mlruns/1/id-a/artifacts", events_of("loss", {{0, 9}}));
  const Value::List cases = cases_in("mlruns");
  EXPECT_THAT(column(cases, "status"),
              ElementsAre("ok", "ok", "failed", "incomplete", "incomplete", "incomplete"));
  for (const Value& result : cases) EXPECT_EQ(figure(result["runs"].list().at(0), "loss"), 2);
  EXPECT_EQ(cases.at(0)["settings"]["optimizer/lr"], 0.001);
  EXPECT_EQ(figure(run_in("mlruns/1/id-a"), "step_time"), 2000);
}

TEST_F(Mlflow, EachRunOfTheDatabaseIsACase) {
  write(
      "mlflow.db",
      mlflow_database(finished_run() + insert_run("nan", "FINISHED") +
                      insert_metric("nan", 0, 0, "loss", NAN) + insert_run("inf", "FINISHED") +
                      insert_metric("inf", 0, 0, "loss", std::numeric_limits<double>::max()) +
                      insert_run("killed", "RUNNING") + insert_metric("killed", 0, 0, "loss", 2) +
                      insert_run("parent", "FINISHED") + insert_run("gone", "FAILED", "deleted")));
  const Value::List cases = cases_in("mlflow.db");
  EXPECT_THAT(column(cases, "id"), ElementsAre("run=a", "run=nan", "run=inf", "run=killed"));
  EXPECT_THAT(column(cases, "status"), ElementsAre("ok", "failed", "failed", "incomplete"));
}

TEST_F(Mlflow, APathCanNameOneRunOfTheDatabase) {
  write("mlflow.db",
        mlflow_database(finished_run() + insert_run("b", "FINISHED") +
                        insert_metric("b", 0, 0, "loss", 3) + insert_metric("b", 1, 4, "loss", 2)));
  EXPECT_EQ(runbench({"compare", "mlflow.db/a", "mlflow.db/id-a"}).code, 0);
  EXPECT_EQ(runbench({"compare", "mlflow.db/a", "mlflow.db/b"}).code, 1);
  EXPECT_THAT(refusal({"parse", "mlflow.db/c"}), HasSubstr("a (id-a), b (id-b)"));
}

TEST_F(Mlflow, RunsGetDistinctNamesWithoutTheUsersPaths) {
  write("mlflow.db", mlflow_database(insert_run("/home/me/out/", "FAILED") +
                                     insert_run("/home/you/out", "FAILED")));
  const Value::List cases = cases_in("mlflow.db");
  EXPECT_EQ(cases.at(0)["params"]["run"], "out");
  EXPECT_EQ(cases.at(1)["params"]["run"], "out (2)");
}

TEST_F(Mlflow, ReadsOnlyCommittedRowsAndChangesNoFile) {
  // These rows do not fit into the cache, so some reach the disk before they are committed.
  const std::string uncommitted =
      "PRAGMA cache_size = 1; BEGIN; UPDATE metrics SET value = 9;"
      "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 5000) "
      "INSERT INTO metrics SELECT 'loss', 9, 2000 * i, 'id-a', i, 0 FROM n";
  env["TMPDIR"] = path("tmp");
  fs::create_directory(path("tmp"));
  const auto expect_untouched = [&](const std::string& folder) {
    const auto before = files_in(folder);
    EXPECT_EQ(curve(run_in(folder), "loss"), (Curve{{0, 3}, {1, 2}})) << folder;
    EXPECT_TRUE(files_in(folder) == before) << folder;
    EXPECT_TRUE(fs::is_empty(path("tmp")));
  };
  for (const std::string mode : {"delete", "wal"}) {
    fs::create_directory(path(mode));
    {
      const Connection writer(path(mode + "/mlflow.db"));
      writer.execute("PRAGMA journal_mode = " + mode + ';' + kMlflowTables + finished_run());
      expect_untouched(mode);
      writer.execute(uncommitted);
      fs::copy(path(mode), path(mode + "-killed"));
    }
    expect_untouched(mode);
    expect_untouched(mode + "-killed");
  }
}

TEST_F(Mlflow, OnlyItsOwnDatabasesAreCopied) {
  const std::string with_log = "PRAGMA journal_mode = wal;";
  fs::create_directory(path("a?b"));
  const Connection other(path("a?b/ml-cache.db"));
  other.execute(with_log + "CREATE TABLE runs (id); PRAGMA wal_checkpoint; CREATE TABLE more (id)");
  env["TMPDIR"] = path("tmp");
  fs::create_directory(path("tmp"));
  const auto untouched = fs::last_write_time(path("tmp")) - std::chrono::hours(1);
  fs::last_write_time(path("tmp"), untouched);
  refusal({"parse", "a?b"});
  EXPECT_TRUE(fs::last_write_time(path("tmp")) == untouched) << "a copy was made";

  // MLflow's tables are found while they are only in the write-ahead log, and after that.
  const Connection own(path("a?b/store.db"));
  for (const std::string& sql : {with_log + kMlflowTables + finished_run(),
                                 std::string("PRAGMA wal_checkpoint(TRUNCATE)")}) {
    own.execute(sql);
    EXPECT_EQ(figure(run_in("a?b"), "loss"), 2);
  }
}

TEST_F(Mlflow, TheLossAndTheTimesTellARestartFromAnotherEpoch) {
  const std::string first = "0 9 0\n2000 7 1\n4000 5 2\n";
  const std::vector<std::tuple<const char*, const char*, Curve>> rows{
      {"an epoch after an evaluation",
       "60000 5 0\n62000 4 1\n",
       {{0, 9}, {1, 7}, {2, 5}, {3, 5}, {4, 4}}},
      {"no process starts at once",
       "6000 9 0\n8000 7 1\n",
       {{0, 9}, {1, 7}, {2, 5}, {3, 9}, {4, 7}}},
      {"the loss starts over", "60000 9 0\n62000 6 1\n", {{0, 9}, {1, 6}}},
      {"the second launch gets further",
       "60000 5 0\n62000 4 1\n68000 3 4\n",
       {{0, 5}, {1, 4}, {4, 3}}},
      {"a return to a checkpoint", "60000 6 1\n62000 4 2\n", {{0, 9}, {1, 6}, {2, 4}}},
  };
  for (const auto& [why, rest, loss] : rows) {
    write_run("a", 3, first + rest);
    EXPECT_EQ(curve(run_in("mlruns"), "loss"), loss) << why;
  }
}

TEST_F(Mlflow, ACutDatabaseIsRefusedAndAnotherProgramsIsNotClaimed) {
  const std::string whole = mlflow_database(finished_run());
  write("mlflow.db", whole.substr(0, whole.size() - 100));
  EXPECT_THAT(refusal({"parse", "mlflow.db"}), HasSubstr("cut off"));
  std::string with_log = whole.substr(0, whole.size() - 100);
  with_log.replace(18, 2, "\2\2");  // These bytes say that the database uses a write-ahead log.
  write("mlflow.db", with_log);
  EXPECT_THAT(refusal({"parse", "mlflow.db"}), HasSubstr("cut off"));
  Connection(path("other.db")).execute("CREATE TABLE runs (id)");
  EXPECT_THAT(refusal({"parse", "other.db"}), HasSubstr("recognises"));
}

class TrainerState : public TrackerWorkspace {
 protected:
  static std::string state(int step, const std::string& more = "") {
    return fmt::format(R"({{"global_step": {}, "log_history": [{{"loss": 3, "grad_norm": 1, )"
                       R"("step": 10}}, {{"loss": 2, "grad_norm": 1, "step": 20}}, )"
                       R"({{"eval_loss": 7, "step": 20}}{}], "max_steps": 30}})",
                       step, more);
  }
  static std::string closing(double mean_loss) {
    return fmt::format(R"(, {{"train_loss": {}, "train_runtime": 15, "step": 30, )"
                       R"("train_samples_per_second": 8, "train_steps_per_second": 2}})",
                       mean_loss);
  }
};

TEST_F(TrainerState, TheLatestStateOfARunCounts) {
  write("out/checkpoint-9/trainer_state.json", R"({"global_step": 9, "log_history": []})");
  write("out/checkpoint-20/trainer_state.json", state(20));
  EXPECT_EQ(run_in("out")["status"], "incomplete");
  write("out/checkpoint-30/trainer_state.json", state(30));
  EXPECT_EQ(run_in("out")["status"], "ok");
  write("out/trainer_state.json", state(30, closing(2.4)));
  const Value run = run_in("out");
  EXPECT_EQ(curve(run, "loss"), (Curve{{10, 3}, {20, 2}}));
  EXPECT_EQ(figure(run, "throughput"), 8);
  EXPECT_EQ(figure(run, "step_time"), 500);
}

TEST_F(TrainerState, ACheckpointOfAContinuedRunOutranksItsEarlierEnd) {
  write("out/trainer_state.json", state(30, closing(2.4)));
  write("out/checkpoint-40/trainer_state.json", state(40, R"(, {"loss": 1, "step": 40})"));
  const auto ended = fs::last_write_time(path("out/trainer_state.json"));
  fs::last_write_time(path("out/checkpoint-40/trainer_state.json"), ended + std::chrono::hours(1));
  EXPECT_EQ(figure(run_in("out"), "loss"), 1);
  fs::last_write_time(path("out/checkpoint-40/trainer_state.json"), ended - std::chrono::hours(1));
  EXPECT_EQ(figure(run_in("out"), "loss"), 2) << "an earlier, longer run left the checkpoint";
}

TEST_F(TrainerState, TheClosingSpeedOfAResumedRunIsNotUsed) {
  const Value run = run_in(write("trainer_state.json", state(30, closing(0.7))));
  EXPECT_EQ(figure(run, "loss"), 2);
  EXPECT_TRUE(std::isnan(figure(run, "throughput")));
  EXPECT_TRUE(std::isnan(figure(run, "step_time")));
}

TEST_F(TrainerState, ARunThatStopsEarlyIsNotCreditedWithItsPlannedSteps) {
  const Value run =
      run_in(write("trainer_state.json",
                   state(20, R"(, {"train_loss": 2.5, "train_runtime": 10, "step": 20, )"
                             R"("train_samples_per_second": 12, "train_steps_per_second": 3})")));
  EXPECT_DOUBLE_EQ(figure(run, "throughput"), 8);
  EXPECT_DOUBLE_EQ(figure(run, "step_time"), 500);
}

TEST_F(TrainerState, AHiddenNanLossFailsTheRun) {
  write("trainer_state.json", state(30, R"(, {"loss": 1.5, "grad_norm": NaN, "step": 30})"));
  EXPECT_EQ(run_in("trainer_state.json")["failure"]["kind"], "diverged");
}

TEST_F(TrainerState, ACutFileGivesItsWholeRecords) {
  const std::string whole = state(30, closing(2.4));
  const Value run = run_in(write("trainer_state.json", whole.substr(0, whole.find("eval"))));
  EXPECT_EQ(run["status"], "incomplete");
  EXPECT_EQ(figure(run, "loss"), 2);
}

TEST_F(TrainerState, AFileOverTheLimitIsRefused) {
  fs::resize_file(write("trainer_state.json", state(30)), std::uintmax_t{129} << 20U);
  EXPECT_THAT(run_in("trainer_state.json", {"--plugin", "trackers"})["failure"]["message"].text(),
              HasSubstr("larger than 128 MiB"));
}

using EveryFormat = TrackerWorkspace;

TEST_F(EveryFormat, AStepThatStartsAgainInEachEpochIsContinued) {
  Records events;
  Records rows;
  std::string lines;
  std::string inserts = insert_run("a", "FINISHED");
  std::string table = "epoch,loss,step\n";
  Curve expected;
  for (int total = 0; total < 10; ++total) {
    const int step = total % 4;
    const double loss = expected[total] = 20 - total;
    events.push_back(scalar(step, 2 * total, "loss", loss));
    rows.push_back(history(total, 2 * total, {{"loss", loss}, {"step", step}}));
    lines += fmt::format("{} {} {}\n", 2000 * total, loss, step);
    inserts += insert_metric("a", step, 2 * total, "loss", loss);
    table += fmt::format("{},{},{}\n", total / 4, loss, step);
  }
  write("mlruns/1/a/meta.yaml", "status: 3\n");
  write("mlruns/1/a/metrics/loss", lines);
  for (const fs::path& source :
       {write_events("tb", events), write("run-a.wandb", wandb_file(rows)), path("mlruns"),
        write("mlflow.db", mlflow_database(inserts)), write("metrics.csv", table)}) {
    const Value run = run_in(source);
    EXPECT_EQ(curve(run, "loss"), expected) << source;
    if (source.extension() == ".csv") continue;
    EXPECT_EQ(figure(run, "sustained_step_time"), 2000) << source;
  }
}

using CsvLogger = TrackerWorkspace;

TEST_F(CsvLogger, ReadsWholeRowsOnly) {
  const std::vector<std::tuple<const char*, const char*, const char*>> rows{
      {"Lightning's sparse rows",
       "epoch,step,train_loss_epoch,train_loss_step\r\n0,0,,3\r\n0,1,,2\r\n0,1,2.5,\r\n", "ok"},
      {"Keras's gaps", "epoch,loss,val_loss\r\n0,3,NA\r\n1,2,5\r\n", "ok"},
      {"a list in a cell", "epoch,f1,loss\n0,\"\"\"[1, 2]\"\"\",3\n1,\"\"\"[1, 2]\"\"\",2\n", "ok"},
      {"a spreadsheet's copy", "\xEF\xBB\xBF\"epoch\";\"loss\"\n0;3,0\n1;2,0\n;\n", "ok"},
      {"an appended run", "epoch,loss\n0,9\n1,8\n2,7\n0,3\n1,2\n", "ok"},
      {"an appended run with steps", "epoch,loss,step\n0,9,0\n1,8,1\n0,3,0\n0,2,1\n", "ok"},
      {"a cut number", "epoch,loss\n0,3\n1,2\n2,1.", "incomplete"},
      {"a missing cell", "epoch,acc,loss\n0,1,3\n1,1,2\n2,1\n3,1,1\n", "incomplete"},
      {"thousands commas", "epoch,loss,tps\n0,3,\n1,2,\n2,1,\"1,200.5\"\n", "incomplete"},
      {"thousands points", "epoch;loss;tps\n0;3;\n1;2;\n2;1;1.200,5\n", "incomplete"},
      {"a column of dates", "epoch,loss,when\n0,3,2026-03-01\n1,2,2026-03-02\n", "ok"},
      {"a damaged cell", "epoch,loss\n0,3\n1,2\n2,1x5\n", "incomplete"},
  };
  for (const auto& [why, text, status] : rows) {
    const Value run = run_in(write("log.csv", text));
    EXPECT_EQ(run["status"], status) << why;
    EXPECT_EQ(curve(run, "loss"), (Curve{{0, 3}, {1, 2}})) << why;
  }
}

TEST_F(CsvLogger, AFileWithoutASpeedIsJudgedByItsLoss) {
  write("base.csv", "epoch,loss\n0,3\n1,2\n");
  write("worse.csv", "epoch,loss\n0,3\n1,2.5\n");
  write("timed.csv", "epoch,loss,tokens_per_sec\n0,3,900\n1,2,900\n");
  EXPECT_EQ(runbench({"compare", "base.csv", "base.csv"}).code, 0);
  EXPECT_EQ(runbench({"compare", "base.csv", "worse.csv"}).code, 1);
  EXPECT_EQ(runbench({"compare", "timed.csv", "base.csv"}).code, 3);
}

TEST_F(CsvLogger, BeyondTenMillionPointsOnlyTheMainTagsAreKept) {
  std::string text = "step,train_loss";
  std::string details;
  for (int layer = 0; layer < 500; ++layer) {
    text += fmt::format(",layer{}", layer);
    details += ",1";
  }
  for (int step = 0; step < 20'000; ++step) text += fmt::format("\n{},3{}", step, details);
  const Value run = run_in(write("version_0/metrics.csv", text + "\n20000,2" + details + "\n"));
  EXPECT_EQ(run["status"], "ok");
  EXPECT_EQ(curve(run, "loss").size(), 20'001);
  EXPECT_TRUE(std::isnan(figure(run, "layer0")));
  EXPECT_THAT(texts(run["warnings"]),
              Contains(HasSubstr("500 tags such as 'layer0' were left out")));
}

TEST_F(CsvLogger, LightningsHyperparametersAreTheSettings) {
  write("logs/version_0/metrics.csv", "train_loss,step\n3,0\n");
  write("logs/version_0/hparams.yaml", "lr: 0.01\nroot: /home/me\nnet: !!python/name:a.B ''\n");
  write("logs/data.csv", "id,label\n1,2\n");
  EXPECT_EQ(cases_in("logs").at(0)["settings"], Value(Value::Map{{"lr", 0.01}}));
}

}  // namespace
}  // namespace runbench::test
