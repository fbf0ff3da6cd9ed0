#include "runbench/plugin/parsing.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace runbench::scan {
namespace {

/// Writes a number as `key=1.5`, and any other value as `key<text>`.
std::string shown(const Record& record) {
  std::string text;
  for (const Field& field : record) {
    text += field.number ? fmt::format(" {}={}", field.key, field.number->value)
                         : fmt::format(" {}<{}>", field.key, field.text);
  }
  return std::string(trimmed(text));
}

struct Tokenized {
  const char* why;
  std::string_view line;
  const char* wanted;
};

template <class Tokenizer>
void expect_records(Tokenizer read, const std::vector<Tokenized>& rows) {
  Record record;
  for (const Tokenized& row : rows) {
    read(row.line, record);
    EXPECT_EQ(shown(record), row.wanted) << row.why;
  }
}

TEST(Tokenizer, ReadsKeysAndValues) {
  expect_records(
      [](std::string_view line, Record& record) { read_key_values(line, record); },
      {
          {"each separator", "it=1 loss: 2.5, lr = 1e-3", "it=1 loss=2.5 lr=0.001"},
          {"a prefix", "12:30:01 train.py:40 step: 3", "step=3"},
          {"suffixes", "tok/s: 1.2k mem: 3GiB(4%) tps: 6,150", "tok/s=1200 mem=3 tps=6150"},
          {"no numbers", "mfu: N/A loss: 1,5 eta: 5m cut:", "mfu<N/A> loss<1,5> eta<5m> cut<>"},
          {"two ranks on one line", "tps: 100step: 2 tps=90it=3", "tps=100 step=2 tps=90 it=3"},
          {"no keys", "loading", ""},
      });
}

TEST(Tokenizer, ReadsBarSeparatedCells) {
  expect_records(
      [](std::string_view line, Record& record) { read_bar_separated(line, record); },
      {
          {"spaces in keys", " lm loss: 2.5 | time (ms): 40 |", "lm loss=2.5 time (ms)=40"},
          {"a cell with no key", "iteration 3 || loss: 2", "loss=2"},
          {"more than a number", "eta: 3 days left | n: 1.2k", "eta<3 days left> n=1200"},
      });
  Record record;
  read_bar_separated("| ms/batch 5.2 | valid loss 3.1 ", record, ' ');
  EXPECT_EQ(shown(record), "ms/batch=5.2 valid loss=3.1");
}

TEST(Tokenizer, ReadsJson) {
  expect_records(
      find_json,
      {
          {"a prefix and a tail", R"({0} INFO {"a": 1, "b": -2e1} more)", "a=1 b=-20"},
          {"numbers in strings", R"({"a": "1.2k", "b": "7b-model"})", "a=1200 b<7b-model>"},
          {"Python's numbers", R"({"a": NaN, "b": -Infinity, "c": null})", "a=nan b=-inf c<null>"},
          {"nesting", R"({"a": {"b": "}"}, "c": [1,234]})", R"(a<{"b": "}"}> c<[1,234]>)"},
          {"escapes", R"({"it\/s \u00b5": "a\"b"})", R"(it/s µ<a"b>)"},
          {"a cut object with a whole one in it", R"({"eval": {"loss": 1}, "ste)", ""},
          {"a decimal comma", R"({"loss": 1,5})", ""},
      });
}

TEST(Tokenizer, RefusesJsonThatIsNestedTooDeeply) {
  Record record;
  EXPECT_FALSE(read_json(R"({"a": )" + std::string(1'000'000, '['), record));
  EXPECT_FALSE(parse_json(std::string(1000, '[') + std::string(1000, ']')));
}

TEST(Tokenizer, ReadsPythonDictionaries) {
  expect_records(
      [](std::string_view line, Record& record) { take_python_dict(line, record); },
      {
          {"after a bar", "3/9 [00:01<00:05]{'a': 1, 'b': '2.5', 'c': nan}", "a=1 b=2.5 c=nan"},
          {"wrappers", "{'a': tensor(1.5, device='cuda:0'), 'b': np.float64(2)}", "a=1.5 b=2"},
          {"no numbers", "{'a': None, 'b': (1, 2), 'c': 'x, }'}", "a<None> b<(1, 2)> c<x, }>"},
          {"a cut one before a whole one", "{'a': 1, {'c': 2}", "c=2"},
          {"a cut one", "{'a': 1, 'b': 2", ""},
      });
  std::string_view line = "{'a': 1}{'a': 2}";
  std::string all;
  for (Record record; take_python_dict(line, record);) all += shown(record) + ';';
  EXPECT_EQ(all, "a=1;a=2;");
}

TEST(Tokenizer, ReadsProgressBars) {
  expect_records(read_progress_bar,
                 {
                     {"tqdm", "Training:  15%|#  | 3/20 [01:05<00:05, 2.5it/s, loss=2]",
                      "loss=2 bar_count=3 bar_total=20 bar_elapsed=65 bar_rate=2.5"},
                     {"no rate yet", "0it [00:00, ?it/s]", "bar_count=0 bar_elapsed=0"},
                     {"Keras", " 3/20 [==>.....] - loss: 0.5", "loss=0.5 bar_count=3 bar_total=20"},
                     {"no bar", "loss=2", ""},
                 });
}

TEST(Record, ConvertsAFieldToAUnit) {
  Record record;
  read_key_values("a: 512MiB b: 512M c: 2 d: 9ms", record);
  EXPECT_EQ(record.find("a")->in("GiB")->value, 0.5);
  EXPECT_EQ(record.find("b")->in("GiB")->value, 0.5);
  EXPECT_EQ(record.find("c")->in("GiB")->value, 2);
  EXPECT_FALSE(record.find("d")->in("GiB"));
}

/// Writes each step as its number, with `=` if it is not new and `!` after a restart.
std::string tracked(StepTracker::LowerStep lower, const std::vector<StepTracker::Step>& steps) {
  detail::Batch batch;
  Samples out(batch);
  StepTracker tracker(lower);
  std::string text;
  for (const StepTracker::Step& step : steps) {
    const auto update = tracker.observe(step, out);
    text += fmt::format(" {}{}{}", update.has_restarted ? "!" : "", update.is_new ? "" : "=",
                        update.step);
  }
  return text.substr(1);
}

TEST(StepTracker, TellsRepeatsAndRestartsFromNewSteps) {
  using enum StepTracker::LowerStep;
  struct Row {
    const char* why;
    StepTracker::LowerStep lower;
    std::vector<StepTracker::Step> steps;
    const char* wanted;
  };
  const std::vector<Row> rows{
      {"a repeat, then a lower step", restart, {{1}, {2}, {2}, {1}}, "1 2 =2 !1"},
      {"a rank that lags", restart, {{1, 0}, {2, 0}, {1, 1}, {3, 1}}, "1 2 =1 3"},
      {"with no times, only step 1 restarts", late_rank, {{1}, {3}, {2}, {1}}, "1 3 =2 !1"},
      {"step 1 of a late rank", late_rank, {{1, -1, 0}, {2, -1, 5}, {1, -1, 0.5}}, "1 2 =1"},
      {"a resumed launch", late_rank, {{1, -1, 0}, {9, -1, 5}, {6, -1, 60}}, "1 9 !6"},
      {"an older log after a newer one",
       late_rank,
       {{5, -1, 90}, {6, -1, 91}, {1, -1, 0}},
       "5 6 !1"},
      {"epochs", next_epoch, {{0}, {1}, {0}, {1}, {0}}, "0 1 2 3 4"},
      {"a count that restarts after the last step",
       next_epoch,
       {{1}, {2, -1, {}, 2}, {1}},
       "1 2 !1"},
  };
  for (const Row& row : rows) EXPECT_EQ(tracked(row.lower, row.steps), row.wanted) << row.why;
}

TEST(StepTracker, CountsRecordsByTheirEpochs) {
  detail::Batch batch;
  Samples out(batch);
  StepTracker tracker;
  for (const double epoch : {0.1, 0.2, 0.3}) tracker.count(epoch, out);
  const auto resumed = tracker.count(0.2, out);
  EXPECT_TRUE(resumed.has_resumed);
  EXPECT_EQ(resumed.step, 4);
  const auto restarted = tracker.count(0.1, out);
  EXPECT_TRUE(restarted.has_restarted);
  EXPECT_EQ(restarted.step, 1);
}

TEST(StepTracker, ReportsALogThatStopsBeforeItsLastStep) {
  detail::Batch batch;
  Samples out(batch);
  StepTracker tracker;
  tracker.plan(3);
  tracker.observe({2}, out);
  tracker.finish(out);
  ASSERT_EQ(batch.events.size(), 1);
  EXPECT_EQ(batch.events.back().text, "the log stops at step 2 of 3");
  tracker.observe({3}, out);
  tracker.finish(out);
  EXPECT_EQ(batch.events.back().kind, detail::Event::Kind::complete);
}

TEST(Quantity, IsScaledOrConvertedOrElseRefused) {
  struct Row {
    const char* text;
    const char* unit;
    std::optional<double> wanted;
  };
  const std::vector<Row> rows{
      {"1.2k", "", 1200},
      {"1.1M tokens", "", 1.1e6},
      {"2.5 k", "", 2500},
      {"3ktok/s", "", 3000},
      {"1.1s", "ms", 1100},
      {"250 us", "ms", 0.25},
      {"2s/it", "it/s", 0.5},
      {"4it/s", "ms", 250},
      {"30720.00MiB(32.51%)", "GiB", 30},
      {"512M", "GiB", 0.5},  // For memory, the letter stands for a unit.
      {"7", "GiB", 7},
      {"37.15%", "", 37.15},
      {"100step: 2", "", 100},  // Two ranks' lines are glued together.
      {"100 M: 3", "", 100},    // The letter is the next key.
      {"120 min 100 max 130", "ms", 120},
      {"9ms", "GiB", {}},
      {"5m", "", {}},  // This may be minutes, thousandths or millions.
      {"1m30s", "s", {}},
      {"1,5", "", {}},
      {"1:30", "", {}},
      {"1.#INF", "", {}},
  };
  for (const Row& row : rows) {
    const std::optional<Number> number = number_in(row.text, row.unit);
    EXPECT_EQ(number ? std::optional(number->value) : std::nullopt, row.wanted) << row.text;
  }
}

TEST(ProgressBar, IsFoundInEachLibrarysForm) {
  const std::vector<std::pair<const char*, std::optional<double>>> rows{
      {" 15%|#▌  | 3/20 [00:01<00:05,  3.10it/s]", 3},
      {"Epoch 1/9:  15% 3/20 [00:01<00:05,  3.10it/s, loss=2]", 3},
      {"12it [00:03,  4.00it/s]", 12},
      {" 15%|#   | 1.50k/10.0k [00:01<00:05, 1.5kit/s]", 1500},
      {"Epoch 1/9 ━━━╸━━━━━ 3/20 0:00:01 • 0:00:05", 3},
      {" 3/20 ━━━━━━━━ 5s 300ms/step", 3},
      {" 3/20 [==>.......] - ETA: 5s", 3},
      {"retrying 3/20 [connection refused]", {}},
      {"saved on 12/31 to /data/3/20", {}},
  };
  for (const auto& [line, count] : rows) {
    const std::optional<ProgressBar> bar = progress_bar_in(line);
    EXPECT_EQ(bar ? std::optional(bar->count) : std::nullopt, count) << line;
  }
}

TEST(ProgressBar, AdvancesOnlyBeyondItsEarlierDrawings) {
  struct Row {
    const char* why;
    double count, total, wanted;
  };
  const std::vector<Row> rows{
      {"the first drawing", 0, 10, 0},
      {"several steps at once", 4, 10, 4},
      {"a repaint", 4, 10, 0},
      {"a rank that lags", 3, 10, 0},
      {"the leading rank", 4, 10, 0},
      {"an inner bar", 2, 5, 2},
      {"the outer bar again", 10, 10, 6},
      {"the next epoch", 2, 10, 2},
  };
  BarCounter counter;
  for (const Row& row : rows)
    EXPECT_EQ(counter.advance({.count = row.count, .total = row.total}), row.wanted) << row.why;
}

}  // namespace
}  // namespace runbench::scan
