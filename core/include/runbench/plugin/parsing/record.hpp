// The record that every tokenizer fills, and the tokenizers for plain text.
#pragma once

#include <algorithm>
#include <forward_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runbench/plugin/parsing/units.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::scan {

/// One key of a record, and its value.
struct Field {
  enum class Type { bare, string, list, map };

  std::string_view key;
  /// The value as it was printed. A string has no quotes here, but a list or map has its brackets.
  std::string_view text;
  /// The value with any multiplier applied. It is absent if the value is not a number.
  std::optional<Number> number;
  std::string_view suffix;  ///< The multiplier or unit after the number, such as `k` or `GiB`.
  Type type = Type::bare;

  /// Whether the value is a single one, and not `null` or `None`.
  bool is_scalar() const {
    return type == Type::string || (type == Type::bare && text != "null" && text != "None");
  }

  /// Returns the value converted to `unit`, as `number_in` does.
  std::optional<Number> in(std::string_view unit) const {
    return number && (suffix.empty() || suffix == unit) ? number : number_in(text, unit);
  }
};

/// The fields of one entry of a log, in their order. They point into the line, so they are valid
/// only as long as it is. A parser that keeps one record for all its lines does not allocate.
class Record {
 public:
  auto begin() const { return fields_.begin(); }
  auto end() const { return fields_.end(); }
  auto begin() { return fields_.begin(); }
  auto end() { return fields_.end(); }
  std::size_t size() const { return fields_.size(); }

  /// Returns the first field with that key, or null.
  [[gnu::always_inline]] const Field* find(std::string_view key) const {
    for (const Field& field : fields_) {
      if (field.key == key) return &field;
    }
    return nullptr;
  }
  bool has(std::string_view key) const { return find(key) != nullptr; }

  /// Returns the first number that the record has under that key.
  [[gnu::always_inline]] std::optional<Number> operator[](std::string_view key) const {
    for (const Field& field : fields_) {
      if (field.key == key && field.number) return field.number;
    }
    return std::nullopt;
  }

  /// Returns the field's text, which is empty if the record lacks the field.
  std::string_view text(std::string_view key) const {
    const Field* field = find(key);
    return field != nullptr ? field->text : "";
  }

  // A tokenizer for another syntax fills a record through the next three functions.

  void clear() {
    fields_.clear();
    owned_.clear();
  }

  Field& add(std::string_view key) {
    Field& field = fields_.emplace_back();
    field.key = key;
    return field;
  }

  /// Keeps text that is not part of the line until the record is cleared.
  std::string_view keep(std::string text) { return owned_.emplace_front(std::move(text)); }

 private:
  std::vector<Field> fields_;
  std::forward_list<std::string> owned_;
};

}  // namespace runbench::scan

namespace runbench::detail {

/// Gives the field a value that is a number only if its whole text is one.
inline void set_scalar(scan::Field& field, std::string_view text) {
  field.text = text;
  field.number = scan::number(text);
  if (field.number && std::isfinite(field.number->value) && text.back() > '9')
    field.suffix = text.substr(text.size() - 1);
}

/// Gives the field the quantity at the front of `text`, if there is one, and returns its length.
/// It fills the field in place, because copying a `Quantity` takes as long as reading the number.
inline std::size_t read_quantity(std::string_view text, scan::Field& field) {
  const char* const start = text.data();
  const std::optional<Number> number = scan::take_plain_number(text);
  if (!number) return 0;
  const std::optional<std::string_view> suffix = scan::take_suffix(text);
  if (!suffix) return 0;
  field.text = {start, text.data()};
  if (suffix->empty()) {
    field.number = Number{number->value, number->digits};
  } else {
    field.suffix = {suffix->data(), suffix->size()};
    if (const auto scaled = scan::expressed_in({*number, *suffix}, {}))
      field.number = Number{scaled->number.value, scaled->number.digits};
  }
  return field.text.size();
}

}  // namespace runbench::detail

namespace runbench::scan {

/// Reads each `key: value` or `key=value` in the text, and skips whatever lies between them. A
/// value is a number with its unit, or else one word. Pass ":" or "=" to accept only that form.
[[gnu::flatten]] inline void read_key_values(std::string_view text, Record& record,
                                             std::string_view separators = ":=") {
  record.clear();
  while (const std::optional<std::string_view> key = take_key(text, separators)) {
    Field& field = record.add(*key);
    take_while(text, is_blank);
    const std::size_t size = detail::read_quantity(text, field);
    text.remove_prefix(size);
    if (size == 0) {
      constexpr std::size_t kLongestWord = 100;  // This bounds the time that a long line takes.
      field.text = first_word(text.substr(0, kLongestWord));
    } else if (!field.suffix.empty() && (text.starts_with(':') || text.starts_with('='))) {
      // Another rank's line was joined to the number, as in `tps: 100step: 2`.
      text = {field.suffix.data(), text.data() + text.size()};
    }
  }
}

/// Reads `lm loss: 2.5 | elapsed time (ms): 40.1 |`. A key may hold spaces, and ends at the last
/// `separator` of its cell, so a space as the separator reads `loss 2.5 | lr 0.1`. A value is a
/// number only if it fills the rest of the cell.
[[gnu::flatten]] inline void read_bar_separated(std::string_view text, Record& record,
                                                char separator = ':') {
  record.clear();
  while (!text.empty()) {
    const std::size_t bar = std::min(text.find('|'), text.size());
    const std::string_view cell = trimmed(text.substr(0, bar));
    text.remove_prefix(std::min(bar + 1, text.size()));
    const std::size_t split = cell.rfind(separator);
    if (split == std::string_view::npos || split == 0) continue;
    Field& field = record.add(trimmed(cell.substr(0, split)));
    const std::string_view value = trimmed(cell.substr(split + 1));
    if (detail::read_quantity(value, field) < value.size()) field = {field.key, value};
  }
}

}  // namespace runbench::scan
