#include "epochs.hpp"

#include <algorithm>
#include <cmath>

#include "runbench/plugin/scanner.hpp"

namespace runbench::command {
namespace {

/// Reads `epoch 2`, `Epoch: 2/10`, `Epoch [2/10]` and `"epoch": 2.0`.
std::optional<double> epoch_in(std::string_view line) {
  for (const char* key : {"epoch", "Epoch", "EPOCH", "Epoch [", "Epoch: [", "epoch ["}) {
    if (const std::optional<Number> number = scan::field(line, key))
      return std::floor(number->value);
  }
  return std::nullopt;
}

std::string without_digits(std::string_view line) {
  std::string text(line);
  std::erase_if(text, scan::is_digit);
  return text;
}

}  // namespace

void EpochWatch::read(std::string_view line) {
  if (!scan::contains(line, "poch") && !scan::contains(line, "POCH")) return;
  if (const std::optional<double> epoch = epoch_in(line)) epoch_ = epoch;
}

void EpochWatch::note_message(std::string_view line) {
  if (std::ranges::none_of(line, [](char c) { return scan::is_word(c) && !scan::is_digit(c); }))
    return;
  if (banner_) {
    has_repeated_banner_ |= !banner_->empty() && without_digits(line) == banner_;
  } else {
    banner_ = epoch_ ? "" : without_digits(line);
  }
}

void EpochWatch::note_step(bool reaches_total) {
  if (!banner_) banner_ = "";
  epoch_of_step_ = epoch_;
  has_repeated_banner_ = false;
  has_reached_total_ = reaches_total;
}

bool EpochWatch::has_new_epoch() const {
  return !has_repeated_banner_ && (epoch_of_step_ ? epoch_ > epoch_of_step_ : has_reached_total_);
}

}  // namespace runbench::command
