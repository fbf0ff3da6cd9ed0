#include "formats/quantity.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/text.hpp"

namespace runbench::formats {
namespace {

struct KnownUnit {
  enum class Kind { time, step_rate, memory };

  std::string_view spellings;  ///< Each one has a blank on both sides.
  Kind kind;
  double size;  ///< In milliseconds, steps a second or bytes.
};

constexpr double kKibi = 1024;

constexpr std::array<KnownUnit, 12> kKnownUnits{{
    {" ms msec msecs millisecond milliseconds ms/it ms/iter ms/step ms/batch ",
     KnownUnit::Kind::time, 1},
    {" s sec secs second seconds s/it s/iter s/step s/batch sec/step sec/batch ",
     KnownUnit::Kind::time, 1e3},
    {" us µs μs us/step ", KnownUnit::Kind::time, 1e-3},
    {" ns ", KnownUnit::Kind::time, 1e-6},
    {" min mins minute minutes ", KnownUnit::Kind::time, 60e3},
    {" h hr hrs hour hours ", KnownUnit::Kind::time, 3600e3},
    {" it/s iter/s step/s steps/s batch/s ", KnownUnit::Kind::step_rate, 1},
    {" GiB GB Gi gb gib ", KnownUnit::Kind::memory, kKibi* kKibi* kKibi},
    {" MiB MB Mi mb mib ", KnownUnit::Kind::memory, kKibi* kKibi},
    {" KiB KB kB Ki kb kib ", KnownUnit::Kind::memory, kKibi},
    {" TiB TB Ti ", KnownUnit::Kind::memory, kKibi* kKibi* kKibi* kKibi},
    {" B bytes ", KnownUnit::Kind::memory, 1},
}};

bool is_listed(std::string_view word, std::string_view list) {
  if (word.empty() || word.front() == ' ' || word.back() == ' ') return false;
  for (std::size_t at = list.find(word); at != std::string_view::npos;
       at = list.find(word, at + 1)) {
    if (list[at - 1] == ' ' && list[at + word.size()] == ' ') return true;
  }
  return false;
}

const KnownUnit* known_unit(std::string_view name) {
  const auto* const found = std::ranges::find_if(
      kKnownUnits, [&](const KnownUnit& unit) { return is_listed(name, unit.spellings); });
  return found == kKnownUnits.end() ? nullptr : found;
}

/// The letters at the front of `text`, with any slashes between them, as in `tokens/s`.
std::string_view leading_unit(std::string_view text) {
  if (text.starts_with("µs") || text.starts_with("μs")) return text.substr(0, 3);
  const auto is_letter = [&](std::size_t at) {
    return at < text.size() && scan::is_word(text[at]) && !scan::is_digit(text[at]);
  };
  std::size_t end = 0;
  while (is_letter(end) || (end > 0 && is_letter(end + 1) && text[end] == '/')) ++end;
  return text.substr(0, end);
}

/// The power of 1000 that the suffix starts with, as in `k` and `Mtok/s`, or else 0.
int multiplier_of(std::string_view suffix) {
  if (suffix.empty()) return 0;
  const std::size_t found = std::string_view("KMGT").find(suffix[0] == 'k' ? 'K' : suffix[0]);
  if (found == std::string_view::npos) return 0;
  const std::string_view noun = suffix.substr(1, suffix.find('/') - 1);
  const bool counts_work = is_listed(
      noun, " t tps tok toks token tokens it items sample samples img imgs images seq words wps ");
  return noun.empty() || counts_work ? static_cast<int>(found) + 1 : 0;
}

/// After a blank, a word is the number's unit unless it is the key of the next value.
std::string_view unit_after_blank(std::string_view text) {
  const std::string_view unit = leading_unit(text);
  if (unit.empty()) return {};
  const std::string_view rest = scan::trimmed(text.substr(unit.size()));
  const bool is_key = !rest.empty() && (rest[0] == ':' || rest[0] == '=');
  const bool has_value =
      !rest.empty() && scan::is_digit(rest[0]) && (unit.size() == 1 || unit == "min");
  if (is_key || has_value) return {};
  return is_convertible(unit) || multiplier_of(unit) > 0 ? unit : std::string_view();
}

/// Multiplies or divides by a whole number, and drops the error of binary fractions, so that 1.1 s
/// is exactly 1100 ms.
Number rescaled(Number number, double from, double to) {
  if (from == to) return number;
  constexpr double kRoundingError = 1e-14;
  const double value = from > to ? number.value * (from / to) : number.value / (to / from);
  const bool is_whole = std::abs(value - std::round(value)) < kRoundingError * std::abs(value);
  return {is_whole ? std::round(value) : value, number.digits};
}

}  // namespace

std::optional<Quantity> take_quantity(std::string_view& text) {
  std::string_view rest = text;
  const std::optional<Number> number = scan::take_number(rest);
  if (!number) return std::nullopt;
  std::string_view suffix = leading_unit(rest);
  if (suffix.empty() && rest.starts_with(' ')) suffix = unit_after_blank(rest.substr(1));
  if (!suffix.empty()) rest.remove_prefix(suffix.data() + suffix.size() - rest.data());

  const bool has_more_digits = rest.size() > 1 && scan::is_digit(rest[1]) &&
                               (rest[0] == ',' || rest[0] == '.' || rest[0] == ':');
  const bool is_compound = suffix.size() <= 3 && !rest.empty() && scan::is_digit(rest[0]);
  if ((suffix.empty() && (has_more_digits || rest.starts_with('#'))) || is_compound)
    return std::nullopt;
  text = rest;
  return Quantity{*number, suffix};
}

bool is_convertible(std::string_view unit) { return known_unit(unit) != nullptr; }

bool is_memory_unit(std::string_view unit) {
  const KnownUnit* known = known_unit(unit);
  return known != nullptr && known->kind == KnownUnit::Kind::memory;
}

std::optional<Number> convert(Number number, std::string_view from, std::string_view to) {
  const KnownUnit* source = known_unit(from);
  const KnownUnit* target = known_unit(to);
  if (source == nullptr || target == nullptr) return std::nullopt;
  if (source->kind == target->kind) return rescaled(number, source->size, target->size);
  if (is_memory_unit(from) || is_memory_unit(to) || number.value == 0) return std::nullopt;
  return Number{1e3 / (number.value * source->size * target->size), number.digits};
}

std::optional<Quantity> expressed_in(Quantity quantity, std::string_view unit) {
  auto& [number, suffix] = quantity;
  if (suffix.empty() || suffix == unit) return quantity;
  const int power = multiplier_of(suffix);
  if (power > 0 && suffix.size() == 1 && is_memory_unit(unit))
    return Quantity{rescaled(number, std::pow(kKibi, power), known_unit(unit)->size), unit};
  if (power > 0) return Quantity{rescaled(number, std::pow(1e3, power), 1), suffix.substr(1)};
  if (const std::optional<Number> converted = convert(number, suffix, unit))
    return Quantity{*converted, unit};
  // These may mean minutes, thousandths, millions, billions or bytes.
  return is_listed(suffix, " m b B g bn ") ? std::nullopt : std::optional(quantity);
}

std::optional<Number> number_in(std::string_view text, std::string_view unit) {
  std::optional<Quantity> quantity = take_quantity(text);
  if (quantity) quantity = expressed_in(*quantity, unit);
  if (!quantity) return std::nullopt;
  const bool is_other_unit =
      !quantity->suffix.empty() && quantity->suffix != unit && is_convertible(unit);
  return is_other_unit ? std::nullopt : std::optional(quantity->number);
}

std::optional<Number> scaled_number(std::string_view text) {
  std::optional<Quantity> quantity = take_quantity(text);
  if (quantity) quantity = expressed_in(*quantity, {});
  const bool is_whole = quantity && quantity->suffix.empty() && scan::trimmed(text).empty();
  return is_whole ? std::optional(quantity->number) : std::nullopt;
}

bool is_placeholder(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(",;|}) ") + 1);
  return text.empty() || is_listed(lower_case(text), " null none nil n/a na - -- ? ");
}

}  // namespace runbench::formats
