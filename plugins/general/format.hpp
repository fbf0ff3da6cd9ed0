// A format description: what the general rules cannot know about one trainer's log.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runbench/plugin/value.hpp"

namespace re2 {
class RE2;
}

namespace runbench::general {

/// What a number in a line can stand for.
enum class Quantity : std::uint8_t {
  // A description can name the field of these.
  step,
  epoch,
  loss,
  throughput,
  step_time,
  peak_memory,
  // Only the general rules find these.
  planned_steps,
  planned_epochs,
  time,        ///< A duration whose name does not say what it covers.
  clock,       ///< A timestamp.
  bare_count,  ///< A whole number with no name before the measurements.
  // These three only confirm the unit of another time. They are in ms.
  eta,
  elapsed,
  pace,  ///< The time of a step, from a field that has a unit.
  rank,
  grad_norm,
  reward,
};

inline constexpr std::array kDescribedNames{"step",       "epoch",     "loss",
                                            "throughput", "step_time", "peak_memory"};

template <class T>
class ByQuantity {
 public:
  T& operator[](Quantity quantity) { return items_[static_cast<std::size_t>(quantity)]; }
  const T& operator[](Quantity quantity) const {
    return items_[static_cast<std::size_t>(quantity)];
  }

 private:
  std::array<T, static_cast<std::size_t>(Quantity::reward) + 1> items_{};
};

/// What a description says about one quantity.
struct FieldRule {
  /// The only fields that give it, best first. If there are none, the general rules choose.
  std::vector<std::string> names;
  std::string unit;  ///< It applies where the log prints none.
  bool is_running_mean = false;
  bool is_required = false;  ///< The user named the field, so a log without it is an error.
};

enum class DecimalMark : std::uint8_t { unknown, point, comma };

/// What a pass over the data is.
enum class Work : std::uint8_t { unclear, training, evaluation };

using Regex = std::shared_ptr<const re2::RE2>;

struct Format {
  /// Reads a description, and throws an error that points at any mistake in it.
  explicit Format(const Value& description = {});

  /// Applies the user's `METRIC: FIELD` and `METRIC.unit: UNIT` pairs over those of the
  /// description.
  void choose_fields(const Value& fields);
  void require_named_fields();

  ByQuantity<FieldRule> rules;
  std::vector<Regex> patterns;  ///< If there are any, only their named groups are fields.
  Regex ignore;
  Regex done;
  DecimalMark decimal = DecimalMark::unknown;
  Work last_pass = Work::unclear;  ///< It applies only where the log leaves that open.

 private:
  bool choose_setting(std::string_view key, const Value& value);
};

bool matches(const Regex& regex, std::string_view line);

}  // namespace runbench::general
