// Dictionaries as Python prints them, such as `{'loss': 2.5, 'grad_norm': tensor(0.7)}`.
#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "runbench/plugin/parsing/json.hpp"
#include "runbench/plugin/parsing/record.hpp"

namespace runbench::detail {

/// Takes a Python value of any kind, up to the `,` or `}` that ends it.
inline std::optional<std::string_view> take_python_value(std::string_view& text) {
  int depth = 0;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote != 0) {
      if (c == '\\') ++i;
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '"') {
      quote = c;
    } else if (depth == 0 && (c == ',' || c == '}')) {
      return scan::trimmed(std::exchange(text, text.substr(i)).substr(0, i));
    } else if (c == '(' || c == '[' || c == '{') {
      ++depth;
    } else if (c == ')' || c == ']' || c == '}') {
      --depth;
    }
  }
  return std::nullopt;
}

inline bool take_python_field(std::string_view& text, scan::Field& field) {
  scan::skip_space(text);
  std::string_view rest = text;
  const std::optional<Number> number = scan::take_plain_number(rest);
  if (number && (rest.starts_with(',') || rest.starts_with('}'))) {
    field.text = {text.data(), rest.data()};
    field.number = number;
    text = rest;
    return true;
  }
  const std::optional<std::string_view> literal = take_python_value(text);
  if (!literal) return false;
  if (!set_literal(field, *literal)) return true;
  if (field.type == scan::Field::Type::bare) {
    field.number = scan::plain_number(scan::unwrapped(*literal));
  } else {
    set_scalar(field, field.text);
  }
  return true;
}

}  // namespace runbench::detail

namespace runbench::scan {

/// Takes the next whole dictionary with string keys, and the text before it. A number may be bare,
/// quoted, or wrapped as in `np.float64(2.5)`. Returns false once the line has no more.
[[gnu::flatten]] inline bool take_python_dict(std::string_view& line, Record& record) {
  const auto take_field = [&](std::string_view key) {
    return detail::take_python_field(line, record.add(key));
  };
  for (auto start = line.find("{'"); start != std::string_view::npos; start = line.find("{'")) {
    line.remove_prefix(start + 1);
    record.clear();
    if (detail::take_members(line, '\'', take_field)) return true;
  }
  record.clear();
  return false;
}

}  // namespace runbench::scan
