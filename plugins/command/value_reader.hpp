#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "runbench/plugin/log_parser.hpp"
#include "runbench/plugin/parsing/units.hpp"

namespace runbench::command {

using scan::Quantity;

/// A group such as `([\d.]+)` stops before the `k` of `1.2k` and the `e-05` of `1.2e-05`. This
/// reads the value with what follows it. A word that is no known suffix is left to the next field.
inline std::optional<Quantity> with_ending(Quantity alone, std::string_view text,
                                           std::string_view following) {
  std::string_view whole(text.data(), text.size() + following.size());
  std::optional<Quantity> longer = scan::take_quantity(whole);
  if (!longer) return alone;
  const std::optional<Quantity> scaled = scan::expressed_in(*longer, {});
  if (!scaled || scan::is_convertible(longer->suffix)) return longer;
  const bool has_multiplier = scaled->suffix != longer->suffix;
  longer->suffix = longer->suffix.substr(0, has_multiplier ? 1 : 0);
  return longer;
}

/// Punctuation may follow the quantity, but no second number.
[[gnu::flatten]] inline std::optional<Quantity> quantity_in(std::string_view text,
                                                            std::string_view following) {
  std::string_view rest = scan::unwrapped(text);
  const bool may_go_on =
      rest.size() == text.size() && !following.empty() && !scan::is_digit(following.front());
  const std::optional<Quantity> quantity = scan::take_quantity(rest);
  if (!quantity || std::ranges::any_of(rest, scan::is_digit)) return std::nullopt;
  const bool is_bare = rest.empty() && quantity->suffix.empty();
  return is_bare && may_go_on ? with_ending(*quantity, text, following) : quantity;
}

inline bool is_about_memory(std::string_view metric) { return scan::contains(metric, "mem"); }

/// Reads the values of one metric, and keeps them all in one unit. That is the unit which the user
/// declared, or else the first unit of time or memory that the log prints.
class ValueReader {
 public:
  ValueReader(std::string metric, std::string unit)
      : metric_(std::move(metric)), unit_(std::move(unit)), is_declared_(!unit_.empty()) {}

  /// Reads `text`, which a pattern's group or a JSON key gave. `following` is the rest of the line
  /// if the pattern ends with its group, because the number or its unit may go on there.
  /// Returns nothing if the value is unreadable, and fails the run if its unit cannot be converted.
  std::optional<Number> read(std::string_view text, std::string_view following, Samples& out) {
    std::optional<Quantity> quantity =
        quantity_in(text, metric_.ends_with("loss") && following.starts_with(' ') ? "" : following);
    if (!quantity) return std::nullopt;
    if (!std::isfinite(quantity->number.value)) return quantity->number;
    if (unit_.empty() && !quantity->suffix.empty()) adopt_unit(quantity->suffix, out);
    quantity = scan::expressed_in(*quantity, unit_);
    if (!quantity) return std::nullopt;

    const std::string_view suffix =
        quantity->suffix.empty() && is_declared_ ? unit_ : quantity->suffix;
    if (!first_suffix_) first_suffix_ = suffix;
    if (suffix != *first_suffix_) {
      out.fail(FailureKind::no_metrics,
               fmt::format("'{}' is printed in two units, '{}' and '{}'", metric_, *first_suffix_,
                           suffix),
               "put one unit into the pattern, outside its group");
    }
    return quantity->number;
  }

 private:
  /// Results record the unit, so that a run which prints `900ms` is never compared with `1.1s` as
  /// if both were in one unit.
  void adopt_unit(std::string_view suffix, Samples& out) {
    const bool is_size =
        suffix.size() == 1 && scan::contains("KMGT", suffix) && is_about_memory(metric_);
    if (!is_size && !scan::is_convertible(suffix)) return;
    // tqdm changes between the two, and a higher throughput must be the better one.
    if (metric_ == "throughput") {
      if (suffix == "it/s" || suffix == "s/it") unit_ = "it/s";
      return;
    }
    unit_ = is_size ? std::string(suffix) + "iB" : std::string(suffix);
    if (metric_ == "step_time" && suffix == "it/s") unit_ = "s/it";
    out.describe({.name = metric_, .unit = unit_});
  }

  std::string metric_;
  std::string unit_;
  bool is_declared_;
  std::optional<std::string> first_suffix_;  ///< The first value's suffix, after conversion.
};

}  // namespace runbench::command
