// Finds the fields in a skeleton: which text names each number, and which gives its unit.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace runbench::general {

/// A value in a line. Its views point into the skeleton's text.
struct Field {
  std::string_view lead;  ///< The text between the previous field and this one's name.
  std::string_view name;  ///< It may be empty.
  std::string_view unit;
  std::size_t index = 0;  ///< The position of its first number among those of the line.
  /// The value is the sum of successive numbers times these factors, as in `1:30` and `1m 30s`.
  std::vector<double> factors{1};
  /// For a time of several steps, this is the position of their number, as in `Time(100 iters)`.
  std::optional<std::size_t> index_of_steps;
  bool is_whole = false;
  bool has_decimal_comma = false;  ///< The next number holds its decimals, as in `2,5`.
  bool has_total = false;          ///< The next number is its total, as in `3/20`.
  bool is_clock = false;           ///< It is written with colons. Its unit is then `s`.
  bool has_date = false;           ///< A date stands before it, or in its place.
};

struct Fields {
  std::vector<Field> all;
  std::string_view tail;                         ///< The text after the last field.
  std::optional<std::size_t> bar_index;          ///< The `index` of a progress bar's count.
  std::optional<std::size_t> line_number_index;  ///< That of a logger's line number.

  /// Returns the field that is `offset` places after one of `all`, or null.
  const Field* neighbour(const Field& field, std::ptrdiff_t offset) const;
  /// These find the two values of `Data 0.1 (0.2)`.
  bool has_mean(const Field& field) const;
  bool is_mean_of_previous(const Field& field) const;
};

Fields fields_in(std::string_view skeleton);

}  // namespace runbench::general
