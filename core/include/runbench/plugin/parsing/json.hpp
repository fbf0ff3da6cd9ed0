// The SDK's JSON reader. It fills a `Record` for a log's line, or builds a `Value` for a document.
// The dictionaries that Python prints have nearly the same syntax, so their reader is here too.
#pragma once

#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "runbench/plugin/parsing/record.hpp"
#include "runbench/plugin/value.hpp"

namespace runbench::detail {

/// Takes a string in the given quotes, and returns its content with the escapes still in it.
inline std::optional<std::string_view> take_quoted(std::string_view& text, char quote) {
  scan::skip_space(text);
  if (!text.starts_with(quote)) return std::nullopt;
  for (std::size_t end = text.find(quote, 1); end != std::string_view::npos;
       end = text.find(quote, end + 1)) {
    const bool is_escaped = (end - text.find_last_not_of('\\', end - 1)) % 2 == 0;
    if (!is_escaped) return std::exchange(text, text.substr(end + 1)).substr(1, end - 1);
  }
  return std::nullopt;
}

/// Takes items that are separated by commas, and then the bracket that closes them.
template <class TakeItem>
bool take_items(std::string_view& text, std::string_view close, TakeItem take_item) {
  if (scan::take_mark(text, close)) return true;
  do {
    if (!take_item()) return false;
  } while (scan::take_mark(text, ","));
  return scan::take_mark(text, close);
}

/// Takes the members of an object after its `{`. `take_value(key)` must take each one's value.
template <class TakeValue>
bool take_members(std::string_view& text, char quote, TakeValue take_value) {
  return take_items(text, "}", [&] {
    const std::optional<std::string_view> key = take_quoted(text, quote);
    return key && scan::take_mark(text, ":") && take_value(*key);
  });
}

/// Takes a `\u00e9`, and returns its UTF-16 code unit.
inline std::optional<unsigned> take_code_unit(std::string_view& text) {
  constexpr std::size_t kSize = 6;
  unsigned unit = 0;
  if (!text.starts_with("\\u") || text.size() < kSize ||
      std::from_chars(text.data() + 2, text.data() + kSize, unit, 16).ptr != text.data() + kSize)
    return std::nullopt;
  text.remove_prefix(kSize);
  return unit;
}

inline void append_utf8(unsigned code, std::string& out) {
  unsigned tail = 0;
  for (const unsigned limit : {0x80U, 0x800U, 0x10000U}) tail += code >= limit ? 1 : 0;
  constexpr std::array kLead{0x00U, 0xc0U, 0xe0U, 0xf0U};
  out += static_cast<char>(kLead[tail] | (code >> (6 * tail)));
  while (tail-- > 0) out += static_cast<char>(0x80U | ((code >> (6 * tail)) & 0x3fU));
}

/// Resolves the escapes in a string's content. A backslash that starts none stays as it is.
[[gnu::noinline]] inline std::string unescaped(std::string_view content) {
  std::string text;
  while (true) {
    text += scan::take_while(content, [](char c) { return c != '\\'; });
    if (content.size() < 2) return text.append(content);
    if (std::optional<unsigned> code = take_code_unit(content)) {
      const bool is_high_surrogate = *code >= 0xd800 && *code <= 0xdbff;
      if (const auto low = is_high_surrogate ? take_code_unit(content) : std::nullopt)
        code = 0x10000 + ((*code & 0x3ffU) << 10U) + (*low & 0x3ffU);
      append_utf8(*code, text);
      continue;
    }
    const std::size_t escape = std::string_view("\"\\/bfnrt").find(content[1]);
    text += escape == std::string_view::npos ? '\\' : "\"\\/\b\f\n\r\t"[escape];
    content.remove_prefix(escape == std::string_view::npos ? 1 : 2);
  }
}

inline std::optional<Value> value_of_word(std::string_view word) {
  if (word.empty()) return std::nullopt;
  if (word == "null") return Value();
  if (word == "true" || word == "false") return Value(word == "true");
  if (word.find_first_not_of("+-.0123456789eE") == std::string_view::npos)
    return Value::numeral(std::string(word));
  const std::optional<Number> number = scan::plain_number(word);  // Python writes NaN and Infinity.
  return number ? std::optional(Value(number->value)) : std::nullopt;
}

/// Takes a value that has no quotes or brackets.
inline std::string_view take_json_word(std::string_view& text) {
  return scan::take_while(
      text, [](char c) { return scan::is_word(c) || c == '.' || c == '-' || c == '+'; });
}

/// Takes a value without reading it. A list or an object ends at the bracket that balances its own.
inline bool skip_json_value(std::string_view& text) {
  if (text.starts_with('"')) return take_quoted(text, '"').has_value();
  if (!text.starts_with('{') && !text.starts_with('[')) return !take_json_word(text).empty();
  std::size_t depth = 0;
  while (!text.empty()) {
    if (text.front() == '"') {
      if (!take_quoted(text, '"')) return false;
      continue;
    }
    const char c = text.front();
    text.remove_prefix(1);
    if (c == '{' || c == '[') ++depth;
    if ((c == '}' || c == ']') && --depth == 0) return true;
  }
  return false;
}

inline bool take_json_tree(std::string_view& text, Value& tree, int depth) {
  constexpr int kMaxDepth = 256;
  if (depth >= kMaxDepth) return false;
  if (scan::take_mark(text, "[")) {
    Value::List& items = tree.edit_list();
    return take_items(text, "]",
                      [&] { return take_json_tree(text, items.emplace_back(), depth + 1); });
  }
  if (scan::take_mark(text, "{")) {
    Value::Map& members = tree.edit_map();
    return take_members(text, '"', [&](std::string_view key) {
      return take_json_tree(text, members.emplace_back(unescaped(key), Value()).second, depth + 1);
    });
  }
  const std::optional<std::string_view> content = take_quoted(text, '"');
  std::optional<Value> scalar = content ? unescaped(*content) : value_of_word(take_json_word(text));
  if (scalar) tree = std::move(*scalar);
  return scalar.has_value();
}

/// Gives a field the type and the text of a JSON or Python value, and returns whether it is scalar.
inline bool set_literal(scan::Field& field, std::string_view literal) {
  using enum scan::Field::Type;
  const char first = literal.empty() ? ' ' : literal.front();
  const bool is_string =
      (first == '"' || first == '\'') && literal.size() > 1 && literal.back() == first;
  field.type = is_string ? string : first == '{' ? map : first == '[' ? list : bare;
  field.text = is_string ? literal.substr(1, literal.size() - 2) : literal;
  return field.type == string || field.type == bare;
}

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

/// Reads the JSON object that `text` starts with, whatever follows it. If there is no whole object,
/// it leaves the record empty and returns false. A string that spells a number counts as one. To
/// read a nested object, pass its field's text to this function.
[[gnu::flatten]] inline bool read_json(std::string_view text, Record& record) {
  const bool has_escapes = contains(text, "\\");
  const auto resolved = [&](std::string_view content) {
    return has_escapes && contains(content, "\\") ? record.keep(detail::unescaped(content))
                                                  : content;
  };
  const auto take_field = [&](std::string_view key) {
    skip_space(text);
    const char* const start = text.data();
    if (!detail::skip_json_value(text)) return false;
    Field& field = record.add(resolved(key));
    if (detail::set_literal(field, {start, text.data()}))
      detail::set_scalar(field, resolved(field.text));
    return true;
  };
  record.clear();
  if (take_mark(text, "{") && detail::take_members(text, '"', take_field)) return true;
  record.clear();
  return false;
}

/// Like `read_json`, for a line that may have a logger's prefix before the object.
inline bool find_json(std::string_view line, Record& record) {
  constexpr int kMostTries = 4;  // This bounds the time that a long line takes.
  record.clear();
  std::size_t start = line.find('{');
  for (int tries = 0; tries < kMostTries && start != std::string_view::npos; ++tries) {
    if (read_json(line.substr(start), record)) return true;
    // The object was cut short, and one that is nested in it must not pass for the record.
    if (line.substr(start).starts_with("{\"")) break;
    start = line.find('{', start + 1);
  }
  return false;
}

/// Reads a whole JSON document. `NaN` and `Infinity` become the strings "nan" and "inf".
inline std::optional<Value> parse_json(std::string_view text) {
  Value tree;
  if (!detail::take_json_tree(text, tree, 0)) return std::nullopt;
  skip_space(text);
  return text.empty() ? std::optional(std::move(tree)) : std::nullopt;
}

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
