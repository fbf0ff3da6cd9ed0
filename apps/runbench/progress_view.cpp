#include "progress_view.hpp"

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

#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "formats/units.hpp"

namespace runbench::cli {
namespace {

std::atomic<std::size_t> footer_height = 0;

/// After Ctrl-Z, the lines above the cursor are the shell's, and not ours to erase.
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
  return ::isatty(STDERR_FILENO) != 0 && !variable_or_empty("TERM").empty() &&
         variable_or_empty("TERM") != "dumb";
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

double seconds_between(ProgressView::Clock::time_point from, ProgressView::Clock::time_point to) {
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

}  // namespace

Size footer_size() {
  if (!is_capable_terminal() || ::tcgetpgrp(STDERR_FILENO) != ::getpgrp()) return {};
  winsize size{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 && size.ws_row > 0 ? Size{size.ws_col, size.ws_row / 2U} : Size{80, 12};
}

void show(const std::vector<Line>& lines, const std::vector<Line>& footer) {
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

std::string title_of(const RunLabel& run) {
  return fmt::format("[{}/{}] {}{}{}", run.number, run.total,
                     run.variant.empty() ? "" : run.variant + ": ", run.case_id,
                     run.repeat > 1 ? fmt::format(" (run {})", run.repeat) : "");
}

/// A search numbers each of its rounds from 1.
ProgressView::Active& ProgressView::find(const RunLabel& run) {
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

void ProgressView::queue(const RunLabel& run) { find(run); }

void ProgressView::start(const RunLabel& run) { find(run).started = Clock::now(); }

void ProgressView::update(const RunLabel& run, const RunProgress& progress) {
  find(run).progress = {progress.step, progress.latest, progress.devices};
}

void ProgressView::finish(const RunLabel& run, const RunResult& result) {
  active_.erase(run.number);
  ended_.insert(run.number);
  if (result.status == Status::failed) failed_.insert(run.number);
  last_end_ = Clock::now();
}

std::size_t ProgressView::running() const {
  return std::ranges::count_if(active_,
                               [](const auto& run) { return run.second.started.has_value(); });
}

/// Extrapolates from the runs so far. Returns nothing before the first has ended, or when overdue.
std::optional<double> ProgressView::seconds_left() const {
  if (ended_.empty()) return std::nullopt;
  const double each = seconds_between(began_, last_end_) / static_cast<double>(ended_.size());
  const double left = each * static_cast<double>(total_ - std::min(total_, ended_.size())) -
                      seconds_between(last_end_, Clock::now());
  return left > 0 ? std::optional(left) : std::nullopt;
}

Line ProgressView::totals() const {
  Line line{{fmt::format("{} of {} done", ended_.size(), formats::counted(total_, "run"))},
            {" in " + whole_seconds(seconds_between(began_, Clock::now()))}};
  if (!failed_.empty()) line.push_back({fmt::format(", {} failed", failed_.size()), Style::bad});
  if (const std::size_t queued = active_.size() - running(); queued > 0)
    line.push_back({fmt::format(", {} in the queue", queued)});
  if (const auto left = seconds_left())
    line.push_back({"; about " + whole_seconds(*left) + " left"});
  return line;
}

std::vector<Line> ProgressView::rows(Size size) const {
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

}  // namespace runbench::cli
