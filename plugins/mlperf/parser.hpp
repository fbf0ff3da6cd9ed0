#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "event.hpp"
#include "runbench/plugin/log_parser.hpp"

namespace runbench::mlperf {

/// The log holds no training steps, so evaluations stand in for them, counted from 1.
class EventParser final : public LogParser {
 public:
  void parse(std::string_view line, Samples& out) override;
  void finish(Samples& out) override;
  bool detect(std::string_view line) const override;

 private:
  /// What is known of one run. A log may hold several, and several ranks may log each event.
  struct Attempt {
    std::optional<double> init_ms;
    std::optional<double> start_ms;
    std::optional<double> result_ms;                     ///< Of the last evaluation or `run_stop`.
    std::map<std::string, std::int64_t> evaluations;     ///< How many, by key.
    std::set<std::pair<std::string, double>> evaluated;  ///< Key and progress.
    bool has_stopped = false;
  };

  void read(const Event& event, Samples& out);
  bool begins_another_run(const Event& event) const;
  void read_evaluation(const Event& event, Samples& out);
  void read_stop(const Event& event, Samples& out);

  Attempt attempt_;
  /// Outlives an attempt, since a run may name its submission before it starts.
  std::map<std::string, std::string> submission_;
};

}  // namespace runbench::mlperf
