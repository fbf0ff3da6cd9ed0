// What the lines with one skeleton mean: which of their numbers is the step, the loss and so on.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format.hpp"
#include "skeleton.hpp"

namespace runbench::general {

/// Where a line has one quantity, and how to bring it into the unit of its metric.
struct Slot {
  Quantity quantity{};
  std::string name;  ///< The field's name in the log, or its unit if it has no name.
  int rank = 0;      ///< As in `scan::Meaning`.
  std::size_t index = 0;
  std::vector<double> factors{1};  ///< As in `Field`.
  bool inverts = false;  ///< The log has a rate where the metric is a time, or the reverse.
  bool is_whole = false;
  bool lacks_unit = false;          ///< It is a time, and seconds were assumed.
  bool is_in_milliseconds = false;  ///< It is a time that is printed in these, or in a finer unit.
  bool names_epoch = false;         ///< It is a time with a name such as `epoch time`.
  std::string unit;                 ///< It is set only for a throughput.

  std::optional<Number> read(const Skeleton& line) const;
};

/// The highest rank of a loss that may be only one part of the training loss.
inline constexpr int kRankOfPart = 2;
/// The rank of a `time` whose name suggests that it covers the run so far.
inline constexpr int kRankOfTimeSoFar = 1;

struct Layout {
  std::vector<Slot> slots;  ///< There is at most one for each quantity.
  /// The other losses, if the line has several parts and no whole.
  std::vector<Slot> rival_losses;
  std::vector<std::string> names;  ///< The names of all the fields, for error messages.

  bool is_bar = false;
  bool is_evaluation = false;
  bool has_evaluation_loss = false;
  bool is_evaluation_title = false;  ///< It says only a word such as `Validating`.
  bool is_training = false;          ///< The line says so, or names an epoch.
  bool says_training = false;        ///< A label such as `Train` stands before its values.
  bool mentions_epoch = false;
  bool shows_optimiser = false;  ///< It has a field that only training has, such as `lr`.
  /// Its `time` has a mean in parentheses, or stands beside a data time or an MFU. Such lines come
  /// from meters that time each step, in seconds unless they say otherwise.
  bool has_step_meter = false;
  bool is_indented = false;
  bool is_closing = false;  ///< It is a message such as `Training finished`.

  const Slot* find(Quantity quantity) const;
  bool has(Quantity quantity) const { return find(quantity) != nullptr; }
  bool has_speed() const { return has(Quantity::throughput) || has(Quantity::step_time); }
};

Layout layout_of(std::string_view skeleton, const Format& format);

}  // namespace runbench::general
