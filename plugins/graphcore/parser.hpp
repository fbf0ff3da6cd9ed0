#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "records.hpp"
#include "runbench/plugin/parsing.hpp"

namespace runbench::graphcore {

/// The fact that names the directory of the last checkpoint, and the setting that asks for it.
inline constexpr const char* kCheckpoint = "checkpoint";

/// Every instance prints the whole job's figures, so a metric takes one value at each step, from
/// whichever instance gets it into the log first.
class PoplarParser final : public LogParser {
 public:
  explicit PoplarParser(const Value& settings)
      : notes_checkpoint_(settings[kCheckpoint] == true), warmup_(settings) {}

  void parse(std::string_view line, Samples& out) override;
  void finish(Samples& out) override;
  bool detect(std::string_view line) const override;

 private:
  struct Series {
    std::string name;
    std::int64_t step = -1;  ///< The last step that has a value.
    double value = 0;        ///< The value at that step.
    Number candidate;        ///< The last value in the record that is being read.
  };

  /// What TensorFlow 2 BERT says that it will do. It logs one record for each execution.
  struct Schedule {
    std::optional<std::int64_t> steps;
    std::optional<std::int64_t> micro_batches_per_step;
    std::optional<std::int64_t> micro_batches_per_record;

    std::int64_t steps_per_record() const;
  };

  /// What is known of one launch. A log that was appended to holds several.
  struct Attempt {
    std::set<int> announced;  ///< The instances that have started.
    std::map<std::string, Series, std::less<>> series;
    std::int64_t stride = 0;  ///< The smallest gap between the numbers of two records.
    Schedule schedule;
    bool has_ended = false;
  };

  void read_step(const Piece& piece, Samples& out);
  bool has_stale_rate();
  void add_fields(Samples::Point at, Samples& out);
  Series& series_of(std::string_view key);
  static void add_once(Series& series, Number number, Samples::Point at, Samples& out);
  std::int64_t next_step(int instance) const;
  void read_message(const Piece& piece, Samples& out);
  void read_schedule(std::string_view text);
  std::int64_t records_done() const;
  bool has_steps_left() const;
  void restart(Samples& out);

  bool notes_checkpoint_;
  ChosenWarmup warmup_;
  StepRecord record_;
  std::vector<Series*> in_record_;  ///< The series of each field of `record_`.
  scan::StepTracker steps_;
  Attempt attempt_;
};

}  // namespace runbench::graphcore
