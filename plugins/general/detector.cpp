#include "detector.hpp"

#include <re2/re2.h>

#include <algorithm>

namespace runbench::general {

/// A trainer that fails before its first step leaves no record, yet its log has a cause to report.
/// A warning may name the script too, so that counts only once an exception follows.
bool Detector::shows_failure_of_trainer(std::string_view line) {
  static const RE2 failure(
      R"(CUDA out of memory|NCCL error|File "[^"]*/(torch|jax|keras|tensorflow|paddle|deepspeed)/)"
      R"(|Error: No module named '?(torch|jax|keras|tensorflow|paddle|deepspeed|theano)\b)",
      RE2::Latin1);
  static const RE2 script(R"(File "[^"]*((train|finetun)|/train(ing)?/)[^"/]*\.py",)", RE2::Latin1);
  static const RE2 exception(R"(\w(Error|Exception|Interrupt)\b|\bException: )", RE2::Latin1);
  const re2::StringPiece text(line.data(), line.size());
  if (has_named_script_ && RE2::PartialMatch(text, exception)) return true;
  has_named_script_ |= scan::contains(line, "File \"") && RE2::PartialMatch(text, script);
  return RE2::PartialMatch(text, failure);
}

bool Detector::shows_training(std::string_view line) {
  Entry entry;
  const LineKind& kind = reader_.read(line, entry);
  if (reader_.has_recognised_trainer()) return true;
  const bool is_step = entry[Quantity::step] && entry[Quantity::loss] && !kind.layout.is_bar;
  if (!is_step && shows_failure_of_trainer(line)) return true;
  // A job that counts epochs and is then killed has a cause to report, even without a record.
  if (entry.is_among_epochs && (line.ends_with("Killed") || scan::contains(line, " CANCELLED AT ")))
    return true;
  if (kind.key.empty()) return false;
  const Slot* loss = kind.layout.find(Quantity::loss);
  if (loss == nullptr) return is_record_without_loss(kind.layout, entry);
  if (!entry[Quantity::loss]) return false;
  if (loss->is_whole && !reader_.decimal_marks().had_doubtful_comma())
    return is_falling_loss(*loss, entry);
  return entry[Quantity::step] || entry[Quantity::epoch] || entry.has_rounded_step ||
         loss->name.starts_with("train/") || has_enough_bare_records();
}

/// Settings, lost packets and lost games are whole numbers too. A whole loss is training's once it
/// has fallen twice as a counter rose.
bool Detector::is_falling_loss(const Slot& field, const Entry& entry) {
  const auto counters = std::pair(entry[Quantity::epoch], entry[Quantity::step]);
  const double loss = *entry[Quantity::loss];
  if (scan::Words(field.name).has("losses")) return false;
  if (counters > counters_ && loss < lowest_loss_) ++falls_;
  counters_ = counters;
  if (counters.first || counters.second) lowest_loss_ = std::min(loss, lowest_loss_.value_or(loss));
  return falls_ >= 2;
}

/// Inference has steps, epochs, times and tokens a second too, so those alone are not enough.
bool Detector::is_record_without_loss(const Layout& layout, const Entry& entry) {
  const Slot* rate = layout.find(Quantity::throughput);
  const bool counts_samples =
      rate != nullptr && (rate->unit.starts_with("images") || rate->unit.starts_with("samples"));
  const bool is_likely = layout.shows_optimiser || counts_samples;
  if (entry[Quantity::step]) {
    const bool has_time = layout.has_speed() || layout.has(Quantity::time);
    return has_time && (layout.is_training || (layout.is_bar ? entry.is_among_epochs : is_likely));
  }
  if (layout.says_training && entry[Quantity::epoch] && entry.is_among_epochs) return true;
  return layout.is_training && layout.has_speed() && (is_likely || !entry[Quantity::epoch]) &&
         has_enough_bare_records();
}

}  // namespace runbench::general
