// Writes lines to standard error. On a terminal, it keeps a live view of the runs below them.
#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runbench/observer.hpp"

namespace runbench::cli {

enum class Style { plain, good, bad, warning, faint };

/// Text of any origin. It is made printable when it is shown.
struct Span {
  std::string text;
  Style style = Style::plain;
};
using Line = std::vector<Span>;

struct Size {
  std::size_t columns = 0;
  std::size_t rows = 0;
};

/// Returns the space for a footer. It is 0 unless this process is in the foreground of a terminal.
Size footer_size();

/// Writes the lines in the footer's place, and the new footer below. A sweep continues when nobody
/// reads its output, so a failed write is ignored.
void show(const std::vector<Line>& lines, const std::vector<Line>& footer = {});

/// Returns a title such as "[3/12] batch=512 (run 2)".
std::string title_of(const RunLabel& run);

/// Keeps the state of the runs under way, and lays it out as rows of text.
class ProgressView {
 public:
  using Clock = std::chrono::steady_clock;

  void queue(const RunLabel& run);
  void start(const RunLabel& run);
  void update(const RunLabel& run, const RunProgress& progress);
  void finish(const RunLabel& run, const RunResult& result);

  std::size_t running() const;

  /// Returns a row for each running case that fits, and one for the whole sweep. Returns no rows
  /// while no run is under way.
  std::vector<Line> rows(Size size) const;

 private:
  struct Active {
    RunLabel label;
    std::optional<Clock::time_point> started;  ///< It is empty while the run is queued.
    RunProgress progress;
  };

  Active& find(const RunLabel& run);
  std::optional<double> seconds_left() const;
  Line totals() const;

  std::map<std::size_t, Active> active_;  ///< The keys are the runs' numbers.
  std::set<std::size_t> ended_;           ///< A run that is tried again is removed.
  std::set<std::size_t> failed_;
  std::size_t total_ = 0;
  Clock::time_point began_;
  Clock::time_point last_end_;
};

}  // namespace runbench::cli
