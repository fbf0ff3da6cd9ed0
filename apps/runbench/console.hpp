// Standard output holds the report alone. Everything else goes to standard error.
#pragma once

#include <string_view>

#include "progress_view.hpp"
#include "runbench/observer.hpp"

namespace runbench::cli {

/// Throws if the text cannot be written.
void print(std::string_view text);

void print_error(const Error& error);

/// Shows progress: on a terminal as a live view, and elsewhere as plain lines.
class Console final : public Observer {
 public:
  void note(const std::string& message) override;
  void warning(const std::string& message) override;
  void run_started(const RunLabel& run) override;
  void run_queued(const RunLabel& run, const std::string& job_id) override;
  void run_progressed(const RunLabel& run, const RunProgress& progress) override;
  void run_finished(const RunLabel& run, const RunResult& result) override;

 private:
  void write(const std::vector<Line>& lines);

  ProgressView progress_;
  std::size_t latest_ = 0;  ///< The number of the run whose start is the last line shown.
  ProgressView::Clock::time_point last_output_ = ProgressView::Clock::now();
};

}  // namespace runbench::cli
