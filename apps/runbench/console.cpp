#include "console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "formats/units.hpp"
#include "interruption.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::cli {
namespace {

/// The longest time without output when there is no terminal. CI systems end a job that seems dead.
constexpr std::chrono::seconds kKeepAliveInterval(30);
constexpr Size kSizeInALog{160, 12};

bool is_live() { return footer_size().rows > 0; }

Style style_of(Status status) {
  if (status == Status::ok) return Style::good;
  return status == Status::failed ? Style::bad : Style::warning;
}

std::string details_of(const RunResult& result) {
  std::string text;
  if (const auto seconds = value_of(result.metrics, "wall_time"))
    text += " after " + formats::format_duration(*seconds);
  if (result.failure)
    text += fmt::format(": {}: {}", detail::name_of(result.failure->kind), result.failure->message);
  if (!result.reason.empty()) text += ": " + result.reason;
  return formats::shortened(text, 150);
}

}  // namespace

void print(std::string_view text) {
  show({});
  formats::write_all(STDOUT_FILENO, text, "standard output");
}

void print_error(const Error& error) {
  const std::string where = error.where().text();
  show({{{(where.empty() ? "runbench" : where) + ": "}, {"error: ", Style::bad}, {error.what()}}});
  if (!error.hint().empty()) show({{{"  hint: " + error.hint()}}});
}

void Console::write(const std::vector<Line>& lines) {
  if (!lines.empty()) {
    latest_ = 0;
    last_output_ = ProgressView::Clock::now();
  }
  show(lines, progress_.rows(footer_size()));
}

void Console::note(const std::string& message) { write({{{"runbench: " + message}}}); }

void Console::warning(const std::string& message) {
  write({{{"runbench: "}, {"warning: ", Style::warning}, {message}}});
}

void Console::run_started(const RunLabel& run) {
  progress_.start(run);
  if (is_live()) return write({});
  write({{{title_of(run)}}});
  latest_ = run.number;
}

void Console::run_queued(const RunLabel& run, const std::string& job_id) {
  Interruption::exit_on_hangup();
  progress_.queue(run);
  write({{{title_of(run) + ": Slurm job " + job_id}}});
}

void Console::run_progressed(const RunLabel& run, const RunProgress& progress) {
  progress_.update(run, progress);
  const std::string tag = progress_.running() > 1 ? fmt::format("[{}] ", run.number) : "";
  std::vector<Line> lines;
  for (const std::string& text : progress.output)
    lines.push_back({{tag, Style::faint}, {formats::replaced(text, "\t", "    ")}});
  if (lines.empty() && !is_live() &&
      ProgressView::Clock::now() - last_output_ >= kKeepAliveInterval) {
    lines = progress_.rows(kSizeInALog);
    for (Line& line : lines) line.insert(line.begin(), {"  "});
  }
  write(lines);
}

void Console::run_finished(const RunLabel& run, const RunResult& result) {
  progress_.finish(run, result);
  std::vector<Line> lines{{{latest_ == run.number ? "  " : title_of(run) + ": "},
                           {detail::name_of(result.status), style_of(result.status)},
                           {details_of(result)}}};
  for (const std::string& warning : result.warnings)
    lines.push_back({{"  warning: ", Style::warning}, {warning}});
  write(lines);
}

}  // namespace runbench::cli
