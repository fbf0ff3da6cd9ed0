#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runbench/observer.hpp"
#include "screen.hpp"

namespace runbench::cli {

/// As in "[3/12] batch=512 (run 2)".
std::string title_of(const RunLabel& run);

/// What is known of the runs under way, and how that reads.
class Tally {
 public:
  using Clock = std::chrono::steady_clock;

  void queue(const RunLabel& run);
  void start(const RunLabel& run);
  void update(const RunLabel& run, const RunProgress& progress);
  void finish(const RunLabel& run, const RunResult& result);

  std::size_t running() const;

  /// A row for each running case, as far as there is room, and one for the whole sweep. Nothing
  /// while no run is under way.
  std::vector<Line> rows(Room room) const;

 private:
  struct Active {
    RunLabel label;
    std::optional<Clock::time_point> started;  ///< Not while it is in Slurm's queue.
    RunProgress progress;
  };

  Active& find(const RunLabel& run);
  std::optional<double> seconds_left() const;
  Line totals() const;

  std::map<std::size_t, Active> active_;  ///< By number.
  std::set<std::size_t> ended_;           ///< The same. A run that is tried again leaves it.
  std::set<std::size_t> failed_;          ///< Those of them.
  std::size_t total_ = 0;
  Clock::time_point began_;
  Clock::time_point last_end_;
};

}  // namespace runbench::cli
