#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dllogger.hpp"
#include "runbench/plugin/parsing.hpp"
#include "timing.hpp"

namespace runbench::tft {

/// Reads the DLLogger output of any model, and knows what TFT's keys mean.
///
/// A run writes each entry twice. The console is prompt but rounded. The file is exact, but a job
/// that dies leaves it short. So the console is reported as it comes, and the file then replaces it
/// if it holds as much.
///
/// A launch gives the setting `warmup`, the steps of each epoch that the checkout leaves untimed.
/// With a warm-up that the user chose, the throughput comes from the steps, and not from the
/// closing average.
class TftParser final : public LogParser {
 public:
  explicit TftParser(const Value& settings);

  void parse(std::string_view line, Samples& out) override;
  void finish(Samples& out) override;
  bool detect(std::string_view line) const override;

 private:
  /// The training speed of a model other than TFT.
  struct OtherRate {
    std::string key;
    std::optional<Number> closing;  ///< The model's own figure for the whole run.
    std::int64_t seen = 0;          ///< The steps with a rate, including those of the warm-up.
    double steps = 0;
    double seconds_per_item = 0;  ///< The sum over those steps.

    void add_step(double rate, int warmup);
  };

  /// What is known of one launch. A log that was appended to holds several.
  struct Attempt {
    Timing timing;
    std::size_t measurements = 0;  ///< The number of steps and summaries.
    double elapsed = 0;
    bool has_diverged = false;
    bool is_complete = false;
    bool has_throughput = false;
    OtherRate other_rate;
    std::int64_t next_step = 0;
    /// These number steps such as "0,25,5" in order. Only a recent one comes up again.
    std::map<std::string, std::int64_t> numbered;
    std::map<std::string, std::int64_t> numbered_before;
    std::map<std::string, std::string> units;
    std::set<std::string, std::less<>> described;
  };

  void take(const Entry& entry, Samples& out);
  void take_parameters(const Entry& entry);
  void take_step(const Entry& entry, Samples& out);
  void take_summary(const Entry& entry, Samples& out);
  std::int64_t number_of(const std::string& place);
  std::int64_t count_in_order(const std::string& place);
  void describe(std::string_view key, Summary summary, Samples& out);
  void add_other_rate(Samples& out) const;
  void add_rate_after_warmup(Samples& out) const;
  void restart(Samples& out);

  ChosenWarmup chosen_;
  std::optional<int> warmup_;
  Attempt attempt_;
  Entry entry_;
  std::optional<Entry::Form> form_;  ///< The form of the first entry.
  /// The file's lines, if the console's came first, and how many of them are measurements.
  std::vector<std::string> held_lines_;
  std::size_t held_measurements_ = 0;
  std::size_t damaged_lines_ = 0;
};

}  // namespace runbench::tft
