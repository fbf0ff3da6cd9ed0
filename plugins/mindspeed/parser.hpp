#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "determinism.hpp"
#include "records.hpp"
#include "runbench/plugin/parsing.hpp"

namespace runbench::mindspeed {

/// Reads the logs of Megatron and its descendants. Its optional settings, `deterministic` and
/// `rules`, are the options that the job ran with.
class MegatronParser final : public LogParser {
 public:
  explicit MegatronParser(const Value& settings);

  void parse(std::string_view line, Samples& out) override;
  void finish(Samples& out) override;
  bool detect(std::string_view line) const override;

 private:
  /// What is known of one pass over the iterations. A log that was appended to holds several, but a
  /// script that saves, stops and resumes goes on counting, and that is one pass.
  struct Attempt {
    std::int64_t interval = 1;  ///< The iterations between the latest two records.
    double skipped = 0;
    bool has_loss = false;
  };

  void add_iteration(Samples& out);
  void add_fields(const scan::Field* loss, Samples& out);
  void check_divergence(const scan::Field* loss, Samples& out) const;
  void add_memory(Samples& out) const;
  bool stops_early() const;
  bool skipped_every_iteration() const;

  bool needs_every_adjustment_;
  ChosenWarmup warmup_;
  Adjustments adjustments_;
  Iteration iteration_;  ///< The record that is being read.
  scan::StepTracker steps_;
  Attempt attempt_;
  /// The key is the rank and the iteration, which is the order of a baseline's entries.
  std::map<std::pair<std::int64_t, std::int64_t>, MemoryReport> memory_;
};

}  // namespace runbench::mindspeed
