// Pauses that a trainer's timer leaves out, and that only the timestamps of its log show.
#include <fmt/format.h>

#include <cmath>
#include <functional>

#include "formats/json.hpp"
#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

struct PausedFormat {
  const char* name;
  const char* record;  ///< It takes the time of day, the step, its milliseconds and its rate.
};

constexpr PausedFormat kPausedFormats[] = {
    {"Megatron",
     " [2025-05-06 {0}] iteration {1}/ 200 | elapsed time per iteration (ms): {2:.1f} | throughput "
     "per GPU (TFLOP/s/GPU): {3:.1f} | lm loss: 2.5 | loss scale: 1.0 |\n"},
    {"a step time", "2025-05-06 {0} INFO step {1}/200 loss 2.5 step_time {2:.1f}ms\n"},
    {"a rate", "2025-05-06 {0} INFO step {1}/200 loss 2.5 | {3:.1f} tokens/s\n"},
};

/// Each gives the timestamp of a record that was printed at that second.
using Stamp = std::function<double(double)>;
double exact_stamp(double second) { return second; }
double whole_stamp(double second) { return std::floor(second); }

struct PausedRun {
  double step = 0.7;
  double pause = 0;  ///< It follows every 20th step.
  Stamp stamp = exact_stamp;
  double start = 0.1;

  std::string log(const PausedFormat& format) const {
    std::string text;
    double second = start;
    for (int number = 1; number <= 200; ++number) {
      second += step;
      const double shown = 7200 + stamp(second);
      const int minutes = static_cast<int>(shown) / 60;
      const std::string time =
          fmt::format("{:02}:{:02}:{:06.3f}", minutes / 60, minutes % 60, shown - 60 * minutes);
      text += fmt::format(fmt::runtime(format.record), time, number, 1000 * step, 700 / step);
      if (number % 20 == 0) second += pause;
    }
    return text;
  }
};

using UntimedPauses = Workspace;

TEST_F(UntimedPauses, CountAsTimeUnlessTheClockExplainsThem) {
  const Stamp batched = [](double second) { return 9 * std::ceil(second / 9) + second / 1000; };
  const auto moved_by = [](double change) -> Stamp {
    return [=](double second) { return second + (second > 60 ? change : 0); };
  };
  const struct {
    const char* why;
    PausedRun base, candidate;
    int exit_code;
  } rows[] = {
      {"new pauses", {}, {.pause = 5}, 1},
      {"longer pauses", {.pause = 2}, {.pause = 6}, 1},
      {"pauses of under a second", {0.1}, {0.1, 0.5}, 1},
      {"new pauses in whole seconds", {.stamp = whole_stamp}, {0.7, 5, whole_stamp}, 1},
      {"long pauses behind a collector", {.stamp = batched}, {0.7, 60, batched}, 1},
      {"the same pauses", {.pause = 5}, {.pause = 5}, 0},
      {"the same pauses, rounded in another way",
       {0.1, 3, whole_stamp},
       {0.1, 3, whole_stamp, 0.95},
       0},
      {"whole seconds and short steps", {}, {.stamp = whole_stamp}, 0},
      {"whole seconds and long steps", {1.4}, {1.4, 0, whole_stamp}, 0},
      {"a collector stamps records in batches", {}, {.stamp = batched}, 0},
      {"daylight saving time begins", {}, {.stamp = moved_by(3600)}, 0},
      {"the clock is set back", {}, {.stamp = moved_by(-30)}, 0},
  };
  for (const PausedFormat& format : kPausedFormats) {
    for (const auto& row : rows) {
      write("base.log", row.base.log(format));
      write("new.log", row.candidate.log(format));
      write("base.json", runbench({"baseline", "base.log"}).out);
      const Finished judged = runbench({"compare", "base.json", "new.log"});
      EXPECT_EQ(judged.code, row.exit_code) << format.name << ": " << row.why << "\n"
                                            << judged.out << judged.err;
    }
  }
}

/// The job prints the log at once, and its record is then edited to give its time.
TEST_F(UntimedPauses, LongerThanTheJobAreAJumpOfItsClock) {
  const PausedRun jumped{.stamp = [](double second) { return second + (second > 60 ? 90 : 0); }};
  std::vector<PausedFormat> formats(std::begin(kPausedFormats), std::end(kPausedFormats));
  formats.push_back({"no speed", "2025-05-06 {0} INFO step {1}/200 loss 2.5\n"});
  for (const PausedFormat& format : formats) {
    write("job.log", jumped.log(format));
    fs::remove_all(path("out"));
    ASSERT_EQ(runbench({"run", "--out", "out", "--", "cat", "job.log"}).code, 0);
    const auto slowdown_in = [&](double seconds) {
      Value exit = read_json("out/runs/default/1/train.exit.json");
      exit.set("wall_seconds", seconds);
      write("out/runs/default/1/train.exit.json", formats::to_json(exit));
      const Value result = json_of({"parse", "out"})["cases"].list().at(0);
      const Value time = figure(result, "sustained_step_time");
      return time.is_null() ? 1000 / figure(result, "sustained_throughput").number()
                            : time.number() / 700;
    };
    EXPECT_NEAR(slowdown_in(150), 1, 0.001) << format.name;
    EXPECT_GT(slowdown_in(240), 1.5) << format.name;
  }
}

TEST_F(UntimedPauses, NameAJumpOfTheClockAsAPossibleCause) {
  write("base.log", PausedRun().log(kPausedFormats[1]));
  write("new.log", PausedRun{.pause = 5}.log(kPausedFormats[1]));
  EXPECT_THAT(runbench({"compare", "base.log", "new.log"}).out, HasSubstr("clock"));
}

TEST_F(UntimedPauses, RoundedTimestampsAloneGiveTheTimeOfAStep) {
  const PausedFormat format{"no speed", "2025-05-06 {0} INFO step {1}/200 loss 2.5\n"};
  const Stamp tenths = [](double second) { return std::floor(10 * second) / 10; };
  const struct {
    const char* why;
    PausedRun base, candidate;
    int exit_code;
  } rows[] = {
      {"most gaps go from 1 s to 2 s", {1.49, 0, whole_stamp}, {1.51, 0, whole_stamp}, 0},
      {"most gaps stay at 1 s", {1.05, 0, whole_stamp}, {1.15, 0, whole_stamp}, 1},
      {"steps of under a second", {0.399, 0, whole_stamp}, {0.401, 0, whole_stamp}, 0},
      {"tenths of a second", {0.249, 0, tenths}, {0.251, 0, tenths}, 0},
      {"pauses rounded in another way", {1.5, 9, whole_stamp}, {1.5, 9, whole_stamp, 0.7}, 0},
      {"new pauses", {1.5, 0, whole_stamp}, {1.5, 9, whole_stamp}, 1},
  };
  for (const auto& row : rows) {
    write("base.log", row.base.log(format));
    write("new.log", row.candidate.log(format));
    const Finished judged = runbench({"compare", "base.log", "new.log"});
    EXPECT_EQ(judged.code, row.exit_code) << row.why << "\n" << judged.out << judged.err;
    const double step = 1000 * row.candidate.step;
    EXPECT_NEAR(figure(parse_log(read("new.log")), "step_time").number(), step, 0.04 * step)
        << row.why;
  }
}

TEST_F(UntimedPauses, CountWithoutACounterIfEachRecordIsOneStep) {
  const auto sustained = [&](const char* time) {
    const std::string record = fmt::format("2025-05-06 {{0}} INFO loss 2.5 step_time {}\n", time);
    const std::string log = PausedRun{.pause = 7}.log({"", record.c_str()});
    return figure(parse_log(log), "sustained_step_time").number();
  };
  EXPECT_NEAR(sustained("700ms"), 1020, 30);
  EXPECT_EQ(sustained("70ms"), 70) << "each record stands for ten steps";
}

TEST_F(UntimedPauses, AreExcusedIfTheBaseHasNoTimestamps) {
  const PausedRun run{.pause = 5};
  for (const PausedFormat& format : {kPausedFormats[1], kPausedFormats[2]}) {
    const std::string record = format.record;
    write("base.log", run.log({"", record.substr(record.find("INFO")).c_str()}));
    write("new.log", run.log(format));
    EXPECT_EQ(runbench({"compare", "base.log", "new.log"}).code, 0) << format.name;
  }
}

TEST_F(UntimedPauses, DoNotIncludeTheTimeBetweenTwoLaunchesOfMegatron) {
  const PausedRun run{.stamp = [](double second) { return second + (second > 70.5 ? 600 : 0); }};
  std::string log = run.log(kPausedFormats[0]);
  EXPECT_GT(figure(parse_log(log), "sustained_step_time").number(), 3000);
  log.insert(log.rfind('\n', log.find("iteration 101/")) + 1,
             "[before the start of training step] datetime: 2025-05-06 02:11:10\n");
  EXPECT_EQ(figure(parse_log(log), "sustained_step_time"), 700);
}

/// A log with a record every 10 steps, which prints a rate of tokens and no step time.
struct RateOnlyRun {
  double pause = 0;  ///< It follows every record.
  double tokens = 8192;
  int steps = 200;
  double rate = 16384;

  std::string log(const char* record) const {
    std::string text;
    double second = 0.125;
    for (int step = 10; step <= steps; step += 10, second += pause) {
      second += 10 * tokens / rate;
      text += fmt::format(
          fmt::runtime(record),
          fmt::format("10:{:02}:{:06.3f}", static_cast<int>(second) / 60, std::fmod(second, 60)),
          step, rate, second, 1772359200 + second);
    }
    return text + "Training completed\n" +
           (std::string_view(record).starts_with("DLLL")
                ? R"(DLLL {"type": "LOG", "step": [], "data": {"average_ips": 16384}})"
                  "\n"
                : "");
  }
};

constexpr const char* kTitanRecord =
    "[titan] 2025-05-06 {0} - INFO - step: {1}  loss: 2.5  memory: 9.00GiB(9%)  tps: {2}\n";
constexpr const char* kRateOnlyRecords[] = {
    kTitanRecord,
    "2025-05-06 {0} INFO step {1} loss 2.5 | {2} tokens/s\n",
    "step {1} loss 2.5 | {2} tokens/s | elapsed {3:.3f}s\n",
    R"({{"step": {1}, "loss": 2.5, "tokens_per_sec": {2}, "timestamp": {4:.3f}}})"
    "\n",
    R"(DLLL {{"elapsedtime": "{3}", "type": "LOG", "step": {1}, )"
    R"("data": {{"loss": 2.5, "items/s": {2}}}}})"
    "\n",
};

TEST_F(UntimedPauses, AfterEveryRecordShowInTheStepRate) {
  const struct {
    const char* why;
    RateOnlyRun base, candidate;
    int exit_code;
  } rows[] = {
      {"new pauses", {}, {3}, 1},
      {"pauses as long as the steps", {}, {5}, 1},
      {"longer pauses", {1}, {4}, 1},
      {"the same pauses", {3}, {3}, 0},
      {"fewer pauses", {3}, {}, 0},
      {"smaller steps", {}, {.tokens = 4096, .steps = 400}, 0},
      {"the same data in larger steps", {}, {.tokens = 16384, .steps = 100}, 0},
  };
  for (const char* record : kRateOnlyRecords) {
    for (const auto& row : rows) {
      write("base.log", row.base.log(record));
      write("new.log", row.candidate.log(record));
      write("base.json", runbench({"baseline", "base.log"}).out);
      for (const char* base : {"base.log", "base.json"}) {
        const Finished judged = runbench({"compare", base, "new.log"});
        EXPECT_EQ(judged.code, row.exit_code) << record << row.why << judged.out << judged.err;
        EXPECT_EQ(judged.out.find("further apart") != std::string::npos, row.exit_code == 1);
      }
    }
  }
}

TEST_F(UntimedPauses, AreNotSuspectedIfTheStepsAreKnownToBeLarger) {
  const auto titan = [](int batch, const RateOnlyRun& run) {
    return fmt::format(
        "[titan] Trainer is initialized with local batch size {}, sequence length 8\n{}", batch,
        run.log(kTitanRecord));
  };
  write("base.log", titan(1, {}));
  write("larger.log", titan(2, {.tokens = 16384}));
  write("paused.log", titan(1, {5}));
  EXPECT_EQ(runbench({"compare", "base.log", "larger.log"}).code, 0);
  EXPECT_EQ(runbench({"compare", "base.log", "paused.log"}).code, 1);
  EXPECT_EQ(
      runbench({"compare", "base.log", "paused.log", "--margin", "sustained_step_rate=100%"}).code,
      0);
  EXPECT_EQ(runbench({"compare", "base.log", "paused.log", "--margin", "throughput=off"}).code, 0);

  const auto launch = [&](const RateOnlyRun& run, const Words& flags, const Words& arguments) {
    write("job.log", run.log(kRateOnlyRecords[1]));
    return runbench(Words{"run"} + flags + Words{"--", "sh", "-c", "cat job.log", "sh"} + arguments)
        .code;
  };
  ASSERT_EQ(launch({}, {"--out", "base"}, {"--batch", "8", "--eval-batches", "1"}), 0);
  const Words judged{"--baseline", "base", "--no-confirm"};
  EXPECT_EQ(launch({.tokens = 16384}, judged, {"--batch", "16", "--eval-batches", "1"}), 0);
  EXPECT_EQ(launch({5}, judged, {"--batch", "8", "--eval-batches", "2"}), 1);
}

TEST_F(UntimedPauses, AreNotSuspectedIfTheProbeCountsMoreSamplesInAStep) {
  // The log and the command are silent about the batch, and the number of steps stays the same.
  const auto launch = [&](const RateOnlyRun& run, int samples, const Words& flags) {
    write("job.log", run.log(kRateOnlyRecords[1]));
    std::string records = "{\"runbench_probe\": 1, \"rank\": 0}\n";
    for (int step = 1; step <= run.steps; ++step) {
      records += fmt::format("{{\"step\": {}, \"samples\": {}, \"time\": {}}}\n", step, samples,
                             1000 * run.tokens / run.rate);
    }
    write("records", records + "{\"end\": true}\n");
    return runbench(Words{"run"} + flags +
                    Words{"--", "sh", "-c",
                          "mkdir -p $RUNBENCH_PROBE_DIRECTORY; cat job.log; cp records "
                          "$RUNBENCH_PROBE_DIRECTORY/0.jsonl"});
  };
  ASSERT_EQ(launch({}, 8, {"--out", "base"}).code, 0);
  // A larger step does take longer, so a user who changes the batch turns that gate off.
  const Words judged{"--baseline", "base", "--no-confirm", "--margin", "step_time=off"};
  const Finished larger = launch({.tokens = 16384}, 16, judged);
  EXPECT_EQ(larger.code, 0) << larger.out;
  const Finished paused = launch({5}, 8, judged);
  EXPECT_EQ(paused.code, 1);
  EXPECT_THAT(paused.out, HasSubstr("sustained_step_rate"));
}

TEST_F(UntimedPauses, AfterEveryRecordStayARegressionInAHistory) {
  for (const double pause : {0.0, 0.001, 3.0}) {
    write("night.log",
          RateOnlyRun{.pause = pause, .rate = 16384 + 1000 * pause / 999}.log(kTitanRecord));
    ASSERT_EQ(runbench({"history", "add", "night.log", "--db", "nights.db"}).code, 0);
  }
  write("night.log", RateOnlyRun{3.01}.log(kTitanRecord));
  EXPECT_EQ(runbench({"compare", "--history", "nights.db", "night.log"}).code, 4);
}

/// Five epochs with steps of a second, a record every 10 steps, and no total.
std::string epochs_without_total(const char* speed, int steps, double evaluation, int stride = 10) {
  std::string text;
  double second = 0.125;
  for (int epoch = 1; epoch <= 5; ++epoch, second += evaluation) {
    for (int step = 1; step <= steps; ++step) {
      second += 1;
      if (step % stride != 0) continue;
      text += fmt::format("2025-05-06 10:{:02}:{:06.3f} INFO epoch {} step {} loss 2.5{}\n",
                          static_cast<int>(second) / 60, std::fmod(second, 60), epoch, step, speed);
    }
  }
  return text + "Training finished\n";
}

TEST_F(UntimedPauses, DoNotIncludeTheStepsAfterAnEpochsLastRecord) {
  for (const auto& [speed, metric] : {std::pair(" step_time 1000ms", "sustained_step_time"),
                                      std::pair(" | 1000 tokens/s", "sustained_throughput"),
                                      std::pair("", "sustained_step_time")}) {
    SCOPED_TRACE(speed);
    EXPECT_NEAR(figure(parse_log(epochs_without_total(speed, 59, 0)), metric).number(), 1000, 1);
    EXPECT_GT(
        std::abs(figure(parse_log(epochs_without_total(speed, 59, 30)), metric).number() - 1000),
        200);
    const auto judge = [&](const std::string& base, const std::string& candidate) {
      write("base.log", base);
      write("new.log", candidate);
      write("base.json", runbench({"baseline", "base.log"}).out);
      return runbench({"compare", "base.json", "new.log"}).code;
    };
    EXPECT_EQ(judge(epochs_without_total(speed, 50, 1), epochs_without_total(speed, 50, 1)), 0);
    EXPECT_EQ(judge(epochs_without_total(speed, 50, 1), epochs_without_total(speed, 50, 7)), 1)
        << "a slower evaluation that uncounted steps could explain";
    EXPECT_EQ(judge(epochs_without_total(speed, 59, 0), epochs_without_total(speed, 59, 0, 20)), 0)
        << "fewer records leave more steps uncounted";
  }
}

}  // namespace
}  // namespace runbench::test
