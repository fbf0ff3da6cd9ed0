// Numbers as logs print them, with a multiplier or a unit: `1.2k`, `900ms`, `30.5 GiB`.
#pragma once

#include <optional>
#include <string_view>

#include "runbench/plugin/scanner.hpp"

namespace runbench::formats {

struct Quantity {
  Number number;
  /// What directly follows the number, or a known unit that follows after a blank. It may be empty.
  std::string_view suffix;
};

/// Takes a quantity off the front of `text`. It refuses a number that goes on in a way that it
/// cannot read, because `1,5`, `1:30`, `1m30s` and `1.#INF` do not mean 1.
std::optional<Quantity> take_quantity(std::string_view& text);

/// Whether the text names a unit of time or memory, or a rate of steps, that `convert` knows.
bool is_convertible(std::string_view unit);

/// Whether the unit is one of memory.
bool is_memory_unit(std::string_view unit);

/// Converts between two units of the same kind, or between `it/s` and a time. Trainers print `GB`
/// and `MB` for powers of 1024, so those are the same as `GiB` and `MiB` here.
std::optional<Number> convert(Number number, std::string_view from, std::string_view to);

/// Applies the quantity's multiplier, and converts it to `unit` where the suffix allows that. The
/// result's suffix is `unit` after a conversion, and otherwise what followed the multiplier. For a
/// unit of memory, `512M` means 512 MiB. Returns nothing if the suffix is ambiguous, as in `5m`.
std::optional<Quantity> expressed_in(Quantity quantity, std::string_view unit);

/// The number at the front of `text`, in `unit`. A number without a unit is taken to be in `unit`.
/// Returns nothing if there is no number, or if its unit cannot be converted to a known `unit`.
std::optional<Number> number_in(std::string_view text, std::string_view unit = {});

/// The number that is the whole of `text`. It may have a multiplier, as in `1.2k`, but no unit.
std::optional<Number> scaled_number(std::string_view text);

/// Whether the text stands for a value that was not measured, as `null`, `None` and `N/A` do.
bool is_placeholder(std::string_view text);

/// The text up to its first blank.
inline std::string_view first_word(std::string_view text) { return text.substr(0, text.find(' ')); }

/// Calls `visit(key, rest)` for each `key:` in the line, where `rest` is the text after the colon.
/// A key is a run of letters, digits, `_` and `/`.
template <class Visit>
void for_each_key(std::string_view line, Visit&& visit) {
  for (std::size_t colon = line.find(':'); colon != std::string_view::npos;
       colon = line.find(':', colon + 1)) {
    const std::size_t start = detail::start_of_key(line.substr(0, colon));
    const std::string_view key = line.substr(start, colon - start);
    const bool is_file_name = start > 0 && line[start - 1] == '.';
    if (!key.empty() && !scan::is_digit(key.front()) && !is_file_name)
      visit(key, scan::trimmed(line.substr(colon + 1)));
  }
}

}  // namespace runbench::formats
