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

/// Without a terminal, the longest silence. CI systems end a job that seems dead.
constexpr std::chrono::seconds kSignOfLife(30);
constexpr Room kRoomInALog{160, 12};

bool is_live() { return room_for_footer().rows > 0; }

Tone tone_of(Status status) {
  if (status == Status::ok) return Tone::good;
  return status == Status::failed ? Tone::bad : Tone::doubtful;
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
  show({{{(where.empty() ? "runbench" : where) + ": "}, {"error: ", Tone::bad}, {error.what()}}});
  if (!error.hint().empty()) show({{{"  hint: " + error.hint()}}});
}

void Console::say(const std::vector<Line>& lines) {
  if (!lines.empty()) {
    latest_ = 0;
    last_word_ = Tally::Clock::now();
  }
  show(lines, tally_.rows(room_for_footer()));
}

void Console::note(const std::string& message) { say({{{"runbench: " + message}}}); }

void Console::warning(const std::string& message) {
  say({{{"runbench: "}, {"warning: ", Tone::doubtful}, {message}}});
}

void Console::run_started(const RunLabel& run) {
  tally_.start(run);
  if (is_live()) return say({});
  say({{{title_of(run)}}});
  latest_ = run.number;
}

void Console::run_queued(const RunLabel& run, const std::string& job_id) {
  Interruption::leave_on_hangup();
  tally_.queue(run);
  say({{{title_of(run) + ": Slurm job " + job_id}}});
}

void Console::run_progressed(const RunLabel& run, const RunProgress& progress) {
  tally_.update(run, progress);
  const std::string tag = tally_.running() > 1 ? fmt::format("[{}] ", run.number) : "";
  std::vector<Line> lines;
  for (const std::string& text : progress.output)
    lines.push_back({{tag, Tone::faint}, {formats::replaced(text, "\t", "    ")}});
  if (lines.empty() && !is_live() && Tally::Clock::now() - last_word_ >= kSignOfLife) {
    lines = tally_.rows(kRoomInALog);
    for (Line& line : lines) line.insert(line.begin(), {"  "});
  }
  say(lines);
}

void Console::run_finished(const RunLabel& run, const RunResult& result) {
  tally_.finish(run, result);
  std::vector<Line> lines{{{latest_ == run.number ? "  " : title_of(run) + ": "},
                           {detail::name_of(result.status), tone_of(result.status)},
                           {details_of(result)}}};
  for (const std::string& warning : result.warnings)
    lines.push_back({{"  warning: ", Tone::doubtful}, {warning}});
  say(lines);
}

}  // namespace runbench::cli
