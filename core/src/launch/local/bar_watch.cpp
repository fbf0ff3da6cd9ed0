#include "launch/local/bar_watch.hpp"

#include <re2/re2.h>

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

bool BarWatch::has_advanced() {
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

bool BarWatch::advances(loader::Lines lines) {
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
