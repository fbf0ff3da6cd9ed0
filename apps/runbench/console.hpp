// Standard output holds the report alone. Everything else goes to standard error.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "runbench/observer.hpp"

namespace runbench::cli {

/// Throws if the text cannot be written.
void print(std::string_view text);

void print_error(const Error& error);

enum class Style { plain, good, bad, warning, faint };

/// Text of any origin. It is made printable when it is shown.
struct Span {
  std::string text;
  Style style = Style::plain;
};
using Line = std::vector<Span>;

/// Shows progress: on a terminal as a live view, and elsewhere as plain lines.
class Console final : public Observer {
 public:
  using Clock = std::chrono::steady_clock;
  struct Size {
    std::size_t columns = 0;
    std::size_t rows = 0;
  };

  void note(const std::string& message) override;
  void warning(const std::string& message) override;
  void run_started(const RunLabel& run) override;
  void run_queued(const RunLabel& run, const std::string& job_id) override;
  void run_progressed(const RunLabel& run, const RunProgress& progress) override;
  void run_finished(const RunLabel& run, const RunResult& result) override;

 private:
  struct Active {
    RunLabel label;
    std::optional<Clock::time_point> started;  ///< It is empty while the run is queued.
    RunProgress progress;
  };

  Active& find(const RunLabel& run);
  std::size_t running() const;
  Line totals() const;
  std::vector<Line> rows(Size size) const;
  void write(const std::vector<Line>& lines);

  std::map<std::size_t, Active> active_;  ///< The keys are the runs' numbers.
  std::set<std::size_t> ended_;           ///< A run that is tried again is removed.
  std::set<std::size_t> failed_;
  std::size_t total_ = 0;
  std::size_t latest_ = 0;  ///< The number of the run whose start is the last line shown.
  Clock::time_point began_;
  Clock::time_point last_end_;
  Clock::time_point last_output_ = Clock::now();
};

}  // namespace runbench::cli
