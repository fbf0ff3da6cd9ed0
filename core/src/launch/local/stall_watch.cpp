#include "launch/local/stall_watch.hpp"

#include <re2/re2.h>

#include <algorithm>

namespace runbench::launch {
namespace {

bool is_setup_bar(const scan::ProgressBar& bar) {
  static const RE2 label(
      R"((?i)\b((down|up)?load|fetch|resolv|generat|tokeniz|format|pack|(pre)?process|prepar|)"
      R"(compil|captur|extract|convert|sanity)(ing|ation)?\b|\b(map|filter)\b)",
      RE2::Latin1);
  return RE2::PartialMatch({bar.label.data(), bar.label.size()}, label) ||
         bar.rate.ends_with("B/s") || bar.rate.ends_with("examples/s");
}

}  // namespace

/// A tenth of the tightest limit is exact enough, and keeps runbench idle beside the job.
std::chrono::milliseconds StallWatch::interval() const {
  const double tightest = std::min(policy_.stall.value_or(1e9), policy_.startup.value_or(1e9));
  return std::chrono::milliseconds(static_cast<int>(std::clamp(tightest * 100, 10.0, 1000.0)));
}

/// The wait starts again after a stall, because the supervisor does not end a suspended job.
bool StallWatch::has_stalled() {
  if (!policy_.stall && !policy_.startup) return false;
  // The time is taken first, in case runbench itself is suspended while it reads.
  const double waited = std::chrono::duration<double>(Clock::now() - since_).count();
  const std::optional<std::uint64_t> progress = reader_.catch_up();
  const bool has_advanced = has_bar_advanced() || progress != progress_;
  progress_ = progress.value_or(progress_);
  const bool is_training = progress_ > 0 || shows_training_;
  const std::optional<double> limit = is_training ? policy_.stall : policy_.startup;
  const bool is_overdue = !has_advanced && limit && waited > *limit;
  if (has_advanced || is_overdue) since_ = Clock::now();
  return is_overdue;
}

bool StallWatch::has_bar_advanced() {
  if (!log_ && !std::filesystem::exists(path_)) return false;
  if (!log_) log_.emplace(path_);
  bool has_grown = false;
  bool has_advanced = false;
  for (auto bytes = log_->read(); !bytes.empty(); bytes = log_->read()) {
    has_grown = true;
    has_advanced |= advances(splitter_.feed(bytes));
  }
  if (!has_grown) return false;
  // A bar's latest drawing has no line end until the next one comes.
  logs::LineSplitter unfinished = splitter_;
  return advances(unfinished.finish(false)) || has_advanced;
}

bool StallWatch::advances(loader::Lines lines) {
  bool has_advanced = false;
  for (const runbench_line& line : lines) {
    const auto bar = scan::progress_bar_in({line.text.data, line.text.size});
    if (!bar || counter_.advance(*bar) == 0) continue;
    has_advanced = true;
    shows_training_ = !bar->is_finished() && !is_setup_bar(*bar);
  }
  return has_advanced;
}

}  // namespace runbench::launch
