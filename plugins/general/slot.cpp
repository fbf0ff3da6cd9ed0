#include "slot.hpp"

#include <cmath>

namespace runbench::general {

[[gnu::flatten]] std::optional<Number> Slot::read(const Skeleton& line) const {
  std::optional<Number> sum = line.number(index);
  if (!sum) return sum;
  if (has_decimal_comma) {
    const double decimals = line.number(index + 1).value_or(Number()).value;
    *sum = {sum->value +
            std::copysign(decimals, sum->value) / std::pow(10.0, line.spelling(index + 1).size())};
  }
  sum->value *= factors.front();
  for (std::size_t i = 1; i < factors.size(); ++i)
    *sum = {sum->value + line.number(index + i).value_or(Number()).value * factors[i]};
  if (index_of_steps) *sum = {sum->value / line.number(*index_of_steps).value_or(Number()).value};
  if (inverts) sum->value = 1 / sum->value;
  return sum;
}

std::string Slot::spelling(const Skeleton& line) const {
  std::string text(line.spelling(index));
  if (has_decimal_comma) text.append(",").append(line.spelling(index + 1));
  return text;
}

Slot slot_for(Quantity quantity, const Field& field, int rank) {
  return {.quantity = quantity,
          .name = std::string(field.name.empty() ? field.unit : field.name),
          .rank = rank,
          .index = field.index,
          .factors = field.factors,
          .index_of_steps = field.index_of_steps,
          .is_whole = field.is_whole,
          .has_decimal_comma = field.has_decimal_comma};
}

std::optional<Slot> converting_slot_for(Quantity quantity, const Field& field,
                                        const scan::Meaning& meaning, const Format& format) {
  Slot slot = slot_for(quantity, field, meaning.rank);
  const bool is_time = quantity == Quantity::step_time || quantity == Quantity::time;
  const std::string& described = format.rules[is_time ? Quantity::step_time : quantity].unit;
  std::string unit = meaning.unit.empty() ? described : meaning.unit;
  if (meaning.role == scan::Meaning::Role::none && scan::is_convertible(field.unit))
    unit = field.unit;
  if (quantity == Quantity::throughput) {
    slot.unit = described.empty() ? unit : described;
    if (slot.unit.empty()) slot.unit = "items/s";
  }
  if (!is_time && quantity != Quantity::peak_memory) return slot;

  if (is_time && unit.empty()) {
    unit = "s";
    // A bundled description names a unit unless it is seconds, but a user may not know of that.
    slot.lacks_unit = !slot.is_described() || format.rules[Quantity::step_time].is_required;
  }
  const std::optional<Number> scale = scan::convert({1}, unit, is_time ? "ms" : "GiB");
  if (!scale) return std::nullopt;
  slot.inverts = unit == "it/s";
  slot.is_in_milliseconds = is_time && scale->value <= 1;
  if (quantity == Quantity::time && field.is_clock && field.factors.size() >= 3)
    slot.rank = kRankOfTimeSoFar;
  slot.names_epoch = quantity == Quantity::time && scan::Words(field.name).has("epoch");
  for (double& factor : slot.factors) factor *= slot.inverts ? 1 / scale->value : scale->value;
  return slot;
}

std::optional<Slot> slot_for_timer(const Field& field, scan::Meaning meaning,
                                   const Format& format) {
  const bool is_eta = scan::Words(field.name).has("eta remaining remain left");
  const bool is_elapsed =
      meaning.role == scan::Meaning::Role::time && meaning.rank == kRankOfTimeSoFar;
  if (is_eta) meaning = {scan::Meaning::Role::time, 0, std::string(field.unit)};
  if (field.has_date || meaning.unit.empty() ||
      (!is_eta && !is_elapsed && meaning.role != scan::Meaning::Role::step_time))
    return std::nullopt;
  std::optional<Slot> slot = converting_slot_for(Quantity::time, field, meaning, format);
  if (slot)
    slot->quantity = is_eta ? Quantity::eta : is_elapsed ? Quantity::elapsed : Quantity::pace;
  return slot;
}

std::optional<Slot> slot_for_time_per_sample(const Field& field) {
  const auto seconds = scan::convert({1}, field.unit.substr(0, field.unit.find('/')), "s");
  if (!seconds) return std::nullopt;
  Slot slot = slot_for(Quantity::throughput, field, 1);
  slot.factors = {seconds->value};
  slot.inverts = true;
  slot.unit = "samples/s";
  return slot;
}

}  // namespace runbench::general
