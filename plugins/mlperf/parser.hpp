#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "runbench/plugin/parsing.hpp"

namespace runbench::mlperf {

/// Reads `:::MLLOG {json}` events. The log holds no training steps, so evaluations stand in for
/// them, counted from 1.
class EventParser final : public LogParser {
 public:
  void parse(std::string_view line, Samples& out) override;
  void finish(Samples& out) override;
  bool detect(std::string_view line) const override;

 private:
  struct Event {
    std::string_view key;
    double time_ms = 0;
    scan::Field value;
  };

  /// What is known of one run. A log may hold several, and several ranks may log each event.
  struct Attempt {
    std::optional<double> init_ms;
    std::optional<double> start_ms;
    std::optional<double> result_ms;  ///< The time of the last evaluation or `run_stop`.
    std::map<std::string, std::int64_t> evaluations;     ///< The count for each key.
    std::set<std::pair<std::string, double>> evaluated;  ///< Each key and progress so far.
    bool has_stopped = false;
  };

  void read(const Event& event, Samples& out);
  bool begins_another_run(const Event& event) const;
  void read_stats(Samples& out) const;
  void read_evaluation(const Event& event, Samples& out);
  void read_stop(const Event& event, Samples& out);

  scan::Record record_;
  scan::Record metadata_;
  scan::Record parts_;  ///< The members of a value that is an object.
  Attempt attempt_;
  /// This outlives an attempt, because a run may name its submission before it starts.
  std::map<std::string, std::string> submission_;
};

}  // namespace runbench::mlperf
