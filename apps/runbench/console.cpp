#include "console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "formats/units.hpp"
#include "interruption.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::cli {
namespace {

using Size = Console::Size;

std::atomic<std::size_t> footer_height = 0;

/// After Ctrl-Z, the lines above the cursor belong to the shell, and must not be erased.
void forget_footer_when_continued() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { footer_height = 0; };
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGCONT, &action, nullptr);
}

std::string_view variable_or_empty(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

bool is_capable_terminal() {
  const std::string_view name = variable_or_empty("TERM");
  return ::isatty(STDERR_FILENO) != 0 && !name.empty() && name != "dumb";
}

std::string with_colour(const Line& line, bool has_colour) {
  constexpr std::array kCodes{"", "32", "31", "33", "2"};
  std::string out;
  for (const auto& [text, style] : line) {
    const std::string safe = formats::printable(text);
    out += has_colour && style != Style::plain
               ? fmt::format("\x1b[{}m{}\x1b[m", kCodes.at(static_cast<std::size_t>(style)), safe)
               : safe;
  }
  return out + '\n';
}

double seconds_between(Console::Clock::time_point from, Console::Clock::time_point to) {
  return std::chrono::duration<double>(to - from).count();
}

std::string whole_seconds(double seconds) { return formats::format_duration(std::ceil(seconds)); }

/// Returns the throughput and the loss, or if the job logs neither, its first two metrics.
std::vector<std::string> figures_of(const Figures& latest) {
  const bool has_usual = latest.contains("throughput") || latest.contains("loss");
  std::vector<std::string> cells;
  for (const auto& [name, figure] : latest) {
    if (has_usual ? name != "throughput" && name != "loss" : cells.size() == 2) continue;
    const bool unit_says_it = name == "throughput" && !figure.unit.empty();
    cells.insert(name == "throughput" ? cells.begin() : cells.end(),
                 fmt::format("{}{}{}", unit_says_it ? "" : name + ' ',
                             formats::format_figure(figure.value.value_or(NAN)),
                             figure.unit.empty() || name == "loss" ? "" : ' ' + figure.unit));
  }
  return cells;
}

std::string state_of(const RunProgress& progress, double seconds) {
  std::vector<std::string> cells = figures_of(progress.latest);
  if (progress.step) cells.insert(cells.begin(), fmt::format("step {}", *progress.step));
  if (!progress.devices.empty()) cells.push_back("on " + progress.devices);
  cells.push_back(whole_seconds(seconds));
  return formats::printable(formats::join(cells, "  "));
}

/// If the row is too wide, the title is shortened first, down to a third of the width.
Line row_of(const std::string& title, const std::string& state, std::size_t columns) {
  const std::size_t rest = columns - std::min(columns, formats::display_width(state) + 2);
  const std::string left =
      formats::shortened(formats::printable(title), std::max(rest, columns / 3));
  return {{left},
          {formats::shortened("  " + state, columns - formats::display_width(left)), Style::faint}};
}

/// The longest time without output when there is no terminal. CI systems end a job that seems dead.
constexpr std::chrono::seconds kKeepAliveInterval(30);
constexpr Size kSizeInALog{160, 12};

/// Returns the space for the live view, which is 0 unless this is a terminal's foreground process.
Size footer_size() {
  if (!is_capable_terminal() || ::tcgetpgrp(STDERR_FILENO) != ::getpgrp()) return {};
  winsize size{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 && size.ws_row > 0 ? Size{size.ws_col, size.ws_row / 2U} : Size{80, 12};
}

/// Writes the lines in the footer's place, and the new footer below. A sweep continues when nobody
/// reads its output, so a failed write is ignored.
void show(const std::vector<Line>& lines, const std::vector<Line>& footer = {}) {
  const bool has_colour = is_capable_terminal() && variable_or_empty("NO_COLOR").empty();
  const std::size_t drawn = footer_height;
  if (drawn == 0 && !footer.empty()) forget_footer_when_continued();
  std::string out = drawn > 0 ? fmt::format("\r\x1b[{}A\x1b[J", drawn) : "";
  for (const Line& line : lines) out += with_colour(line, has_colour);
  // Wrapping is off, so that a row is one row even if its characters are wider than they count.
  for (const Line& line : footer) out += "\x1b[?7l" + with_colour(line, has_colour) + "\x1b[?7h";
  footer_height = footer.size();
  std::fwrite(out.data(), 1, out.size(), stderr);
}

/// Returns a title such as "[3/12] batch=512 (run 2)".
std::string title_of(const RunLabel& run) {
  const std::string which = run.repeat == 0 ? "profiled" : fmt::format("run {}", run.repeat);
  return fmt::format("[{}/{}] {}{}{}", run.number, run.total,
                     run.variant.empty() ? "" : run.variant + ": ", run.case_id,
                     run.repeat == 1 ? "" : " (" + which + ')');
}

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

/// A search numbers each of its rounds from 1.
Console::Active& Console::find(const RunLabel& run) {
  if (active_.empty() && (run.total != total_ || run.number == 1)) {
    ended_.clear();
    failed_.clear();
    total_ = run.total;
    began_ = Clock::now();
  }
  ended_.erase(run.number);
  failed_.erase(run.number);
  return active_.try_emplace(run.number, Active{run}).first->second;
}

std::size_t Console::running() const {
  return std::ranges::count_if(active_,
                               [](const auto& run) { return run.second.started.has_value(); });
}

Line Console::totals() const {
  Line line{{fmt::format("{} of {} done", ended_.size(), formats::counted(total_, "run"))},
            {" in " + whole_seconds(seconds_between(began_, Clock::now()))}};
  if (!failed_.empty()) line.push_back({fmt::format(", {} failed", failed_.size()), Style::bad});
  if (const std::size_t queued = active_.size() - running(); queued > 0)
    line.push_back({fmt::format(", {} in the queue", queued)});
  if (ended_.empty()) return line;
  const double each = seconds_between(began_, last_end_) / static_cast<double>(ended_.size());
  const double left = each * static_cast<double>(total_ - std::min(total_, ended_.size())) -
                      seconds_between(last_end_, Clock::now());
  if (left > 0) line.push_back({"; about " + whole_seconds(left) + " left"});
  return line;
}

/// Returns a row for each running case that fits, and one for the whole sweep.
std::vector<Line> Console::rows(Size size) const {
  constexpr std::size_t kNarrowest = 20;
  if (active_.empty() || size.rows == 0 || size.columns < kNarrowest) return {};
  std::vector<Line> lines;
  for (const auto& [number, run] : active_) {
    if (!run.started || lines.size() + 2 >= std::max<std::size_t>(size.rows, 3)) continue;
    lines.push_back(row_of(title_of(run.label),
                           state_of(run.progress, seconds_between(*run.started, Clock::now())),
                           size.columns));
  }
  if (running() > lines.size())
    lines.push_back({{fmt::format("and {} more", running() - lines.size()), Style::faint}});

  Line& last = lines.emplace_back();
  std::size_t used = 0;
  for (Span& span : totals()) {
    used += span.text.size();
    if (used <= size.columns) last.push_back(std::move(span));
  }
  return lines;
}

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
    last_output_ = Clock::now();
  }
  show(lines, rows(footer_size()));
}

void Console::note(const std::string& message) { write({{{"runbench: " + message}}}); }

void Console::warning(const std::string& message) {
  write({{{"runbench: "}, {"warning: ", Style::warning}, {message}}});
}

void Console::run_started(const RunLabel& run) {
  find(run).started = Clock::now();
  if (is_live()) return write({});
  write({{{title_of(run)}}});
  latest_ = run.number;
}

void Console::run_queued(const RunLabel& run, const std::string& job_id) {
  Interruption::exit_on_hangup();
  find(run);
  write({{{title_of(run) + ": Slurm job " + job_id}}});
}

void Console::run_progressed(const RunLabel& run, const RunProgress& progress) {
  find(run).progress = {progress.step, progress.latest, progress.devices};
  const std::string tag = running() > 1 ? fmt::format("[{}] ", run.number) : "";
  std::vector<Line> lines;
  for (const std::string& text : progress.output)
    lines.push_back({{tag, Style::faint}, {formats::replaced(text, "\t", "    ")}});
  if (lines.empty() && !is_live() && Clock::now() - last_output_ >= kKeepAliveInterval) {
    lines = rows(kSizeInALog);
    for (Line& line : lines) line.insert(line.begin(), {"  "});
  }
  write(lines);
}

void Console::run_finished(const RunLabel& run, const RunResult& result) {
  active_.erase(run.number);
  ended_.insert(run.number);
  if (result.status == Status::failed) failed_.insert(run.number);
  last_end_ = Clock::now();
  std::vector<Line> lines{{{latest_ == run.number ? "  " : title_of(run) + ": "},
                           {detail::name_of(result.status), style_of(result.status)},
                           {details_of(result)}}};
  for (const std::string& warning : result.warnings)
    lines.push_back({{"  warning: ", Style::warning}, {warning}});
  write(lines);
}

}  // namespace runbench::cli
