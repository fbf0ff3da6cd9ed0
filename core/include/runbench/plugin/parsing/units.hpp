// Numbers with a unit of time or memory, such as `900ms`, `30.5 GiB` and `3.1it/s`.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string_view>

#include "runbench/plugin/parsing/numbers.hpp"

namespace runbench::detail {

struct Unit {
  enum class Kind { time, step_rate, memory };

  Kind kind;
  double size;  ///< In milliseconds, steps a second or bytes.
  std::array<std::string_view, 11> spellings;
};

[[gnu::noinline]] inline const Unit* find_unit(std::string_view name) {
  using enum Unit::Kind;
  static constexpr std::array<Unit, 12> kUnits{{
      {time, 1e-6, {"ns"}},
      {time, 1e-3, {"us", "µs", "μs", "us/step"}},
      {time,
       1,
       {"ms", "msec", "msecs", "millisecond", "milliseconds", "ms/it", "ms/iter", "ms/step",
        "ms/batch"}},
      {time,
       1e3,
       {"s", "sec", "secs", "second", "seconds", "s/it", "s/iter", "s/step", "s/batch", "sec/step",
        "sec/batch"}},
      {time, 60e3, {"min", "mins", "minute", "minutes"}},
      {time, 3600e3, {"h", "hr", "hrs", "hour", "hours"}},
      {step_rate, 1, {"it/s", "iter/s", "step/s", "steps/s", "batch/s"}},
      {memory, 1, {"B", "bytes"}},
      {memory, 0x1p10, {"KiB", "KB", "kB", "Ki", "kb", "kib"}},
      {memory, 0x1p20, {"MiB", "MB", "Mi", "mb", "mib"}},
      {memory, 0x1p30, {"GiB", "GB", "Gi", "gb", "gib"}},
      {memory, 0x1p40, {"TiB", "TB", "Ti"}},
  }};
  for (const Unit& unit : kUnits) {
    for (const std::string_view spelling : unit.spellings) {
      if (spelling.empty()) break;
      if (spelling == name) return &unit;
    }
  }
  return nullptr;
}

}  // namespace runbench::detail

namespace runbench::scan {

struct Quantity {
  Number number;
  /// The letters directly after the number, or a known unit or multiplier after one space.
  std::string_view suffix;
};

/// Whether the text names a unit of time or memory, or a rate of steps, that `convert` knows.
inline bool is_convertible(std::string_view unit) {
  return !unit.empty() && detail::find_unit(unit) != nullptr;
}

inline bool is_memory_unit(std::string_view unit) {
  const detail::Unit* known = detail::find_unit(unit);
  return known != nullptr && known->kind == detail::Unit::Kind::memory;
}

/// Converts between two units of the same kind, or between `it/s` and a time. Trainers print `GB`
/// and `MB` for powers of 1024, so those are the same as `GiB` and `MiB` here.
inline std::optional<Number> convert(Number number, std::string_view from, std::string_view to) {
  const detail::Unit* source = detail::find_unit(from);
  const detail::Unit* target = detail::find_unit(to);
  if (source == nullptr || target == nullptr) return std::nullopt;
  if (source->kind == target->kind) return detail::rescaled(number, source->size, target->size);
  if (is_memory_unit(from) || is_memory_unit(to) || number.value == 0) return std::nullopt;
  return Number{1e3 / (number.value * source->size * target->size), number.digits};
}

/// Takes the suffix that follows a number, which may be empty. Returns nothing if the number goes
/// on in a way that cannot be read, because `1,5`, `1:30`, `1m30s` and `1.#INF` do not mean 1.
inline std::optional<std::string_view> take_suffix(std::string_view& text) {
  if (text.starts_with(' ')) {
    const std::string_view word = detail::detached_suffix(text);
    if (!is_convertible(word) && detail::multiplier_of(word) == 0) return "";
    text.remove_prefix(1);
  }
  const std::string_view suffix = detail::leading_letters(text);
  text.remove_prefix(suffix.size());
  const bool has_more_digits =
      text.size() > 1 && is_digit(text[1]) && (text[0] == ',' || text[0] == '.' || text[0] == ':');
  const bool is_compound = suffix.size() <= 3 && !text.empty() && is_digit(text[0]);
  if ((suffix.empty() && (has_more_digits || text.starts_with('#'))) || is_compound)
    return std::nullopt;
  return suffix;
}

/// Takes a number and its suffix. If it cannot, `text` stays as it is.
inline std::optional<Quantity> take_quantity(std::string_view& text) {
  std::string_view rest = text;
  const std::optional<Number> number = take_plain_number(rest);
  const std::optional<std::string_view> suffix = number ? take_suffix(rest) : std::nullopt;
  if (!suffix) return std::nullopt;
  text = rest;
  return Quantity{*number, *suffix};
}

/// Applies the quantity's multiplier, and converts it to `unit` where the suffix allows that. The
/// result's suffix is `unit` after a conversion, and otherwise what followed the multiplier. For a
/// unit of memory, `512M` means 512 MiB. Returns nothing if the suffix is ambiguous, as in `5m`.
inline std::optional<Quantity> expressed_in(const Quantity& quantity, std::string_view unit) {
  const auto& [number, suffix] = quantity;
  if (suffix.empty() || suffix == unit) return quantity;
  if (const int power = detail::multiplier_of(suffix); power > 0) {
    if (suffix.size() > 1 || !is_memory_unit(unit))
      return Quantity{detail::rescaled(number, std::pow(1e3, power), 1), suffix.substr(1)};
    const double size = detail::find_unit(unit)->size;
    return Quantity{detail::rescaled(number, std::pow(1024.0, power), size), unit};
  }
  if (const auto converted = unit.empty() ? std::nullopt : convert(number, suffix, unit))
    return Quantity{*converted, unit};
  // These may mean minutes, thousandths, millions, billions or bytes.
  return is_any_of(suffix, {"m", "b", "B", "g", "bn"}) ? std::nullopt : std::optional(quantity);
}

/// Returns the number at the front of `text`, in `unit`. A number without a unit is taken to be in
/// `unit`. Returns nothing if there is no number, or if it cannot be converted to a known `unit`.
inline std::optional<Number> number_in(std::string_view text, std::string_view unit = {}) {
  std::optional<Quantity> quantity = take_quantity(text);
  if (quantity) quantity = expressed_in(*quantity, unit);
  if (!quantity) return std::nullopt;
  const bool is_other_unit =
      !quantity->suffix.empty() && quantity->suffix != unit && is_convertible(unit);
  return is_other_unit ? std::nullopt : std::optional(quantity->number);
}

}  // namespace runbench::scan
