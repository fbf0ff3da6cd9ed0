// What the lines with one skeleton mean: which of their numbers is the step, the loss and so on.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format.hpp"
#include "slot.hpp"

namespace runbench::general {

struct Layout {
  std::vector<Slot> slots;  ///< There is at most one for each quantity.
  /// The other losses, if the line has several parts and no whole.
  std::vector<Slot> rival_losses;
  /// A placeholder such as `N/A` may stand for the memory's unit too.
  std::optional<Slot> memory_without_unit;
  std::vector<std::string> names;  ///< The names of all the fields, for error messages.
  /// The fractions that have no known meaning. One of them may be the loss.
  std::vector<Slot> other_values;
  /// The values that show which decimal mark the log uses. Only a loss has its quantity.
  std::vector<Slot> numbers;
  std::size_t form = 0;  ///< A hash of the fields' names in their order.

  /// A hash of the words just before the epoch. It differs for `[G] Epoch 1` and `[D] Epoch 1`.
  std::size_t title = 0;

  bool is_bar = false;
  bool is_evaluation = false;
  bool has_evaluation_loss = false;
  bool is_evaluation_title = false;  ///< It says only a word such as `Validating`.
  bool is_training_title = false;    ///< The same for a word such as `Fine-tuning`.
  bool has_score = false;
  bool is_training = false;    ///< The line says so, or names an epoch.
  bool says_training = false;  ///< A label such as `Train` stands before its values.
  bool mentions_epoch = false;
  bool shows_optimiser = false;  ///< It has a field that only training has, such as `lr`.
  /// Its `time` has a mean in parentheses, or stands beside a data time or an MFU. Such lines come
  /// from meters that time each step, in seconds unless they say otherwise.
  bool has_step_meter = false;
  bool is_timestamp = false;  ///< It has only a logger's prefix.
  bool is_indented = false;
  bool is_closing = false;  ///< It is a message such as `Training finished`.

  const Slot* find(Quantity quantity) const;
  bool has(Quantity quantity) const { return find(quantity) != nullptr; }
  bool has_speed() const { return has(Quantity::throughput) || has(Quantity::step_time); }
};

Layout layout_of(std::string_view skeleton, const Format& format);

}  // namespace runbench::general
