// Where a line has one quantity, and how to bring it into the unit of its metric.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "fields.hpp"
#include "format.hpp"
#include "runbench/plugin/parsing/field_names.hpp"
#include "skeleton.hpp"

namespace runbench::general {

/// The highest rank of a loss that may be only one part of the training loss.
inline constexpr int kRankOfPart = 2;
/// The rank of a `time` whose name suggests that it covers the run so far.
inline constexpr int kRankOfTimeSoFar = 1;
inline constexpr int kRankOfBarCount = 9;
/// The rank of the first name that a description gives. Further names rank just below it.
inline constexpr int kRankOfDescribed = 1000;

struct Slot {
  Quantity quantity{};
  std::string name;  ///< The field's name in the log, or its unit if it has no name.
  int rank = 0;      ///< As in `scan::Meaning`.
  std::size_t index = 0;
  std::vector<double> factors{1};  ///< These two are as in `Field`.
  std::optional<std::size_t> index_of_steps;
  bool inverts = false;  ///< The log has a rate where the metric is a time, or the reverse.
  bool is_whole = false;
  bool has_decimal_comma = false;
  bool is_measurement = false;  ///< These two are set only in `Layout::numbers`.
  bool is_rarely_thousands = false;
  bool lacks_unit = false;          ///< It is a time, and seconds were assumed.
  bool is_in_milliseconds = false;  ///< It is a time that is printed in these, or in a finer unit.
  bool names_epoch = false;         ///< It is a time with a name such as `epoch time`.
  std::string unit;                 ///< It is set only for a throughput.

  bool is_described() const { return rank > kRankOfDescribed / 2; }
  std::optional<Number> read(const Skeleton& line) const;
  std::string spelling(const Skeleton& line) const;
};

/// Returns a slot that reads the field as it is printed.
Slot slot_for(Quantity quantity, const Field& field, int rank);

/// Returns a slot that converts the field to the unit of its metric, or nothing if none can.
std::optional<Slot> converting_slot_for(Quantity quantity, const Field& field,
                                        const scan::Meaning& meaning, const Format& format);

/// Returns an eta, an elapsed time or a step time that has a unit, and may show that of another
/// time.
std::optional<Slot> slot_for_timer(const Field& field, scan::Meaning meaning, const Format& format);

/// Returns a throughput from a time such as the `80us/sample` of older releases of Keras.
std::optional<Slot> slot_for_time_per_sample(const Field& field);

}  // namespace runbench::general
