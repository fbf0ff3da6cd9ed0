// Small operations on the text of a line. A `take_` function removes what it reads from the front
// of its argument.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace runbench::scan {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }

/// Whether the character is a letter, a digit or `_`.
constexpr bool is_word(char c) {
  return (c >= 'a' && c <= 'z') || is_digit(c) || c == '_' || (c >= 'A' && c <= 'Z');
}

inline bool is_any_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Removes and returns the leading characters for which `accepts` is true.
template <class Predicate>
constexpr std::string_view take_while(std::string_view& text, Predicate accepts) {
  std::size_t size = 0;
  while (size < text.size() && accepts(text[size])) ++size;
  const std::string_view taken(text.data(), size);
  text.remove_prefix(size);
  return taken;
}

/// Removes white space from the front, line ends included.
constexpr void skip_space(std::string_view& text) {
  take_while(text, [](char c) { return is_blank(c) || c == '\n' || c == '\r'; });
}

/// Takes `mark` and any white space before it. If `mark` is not next, `text` stays as it is.
[[gnu::always_inline]] constexpr bool take_mark(std::string_view& text, std::string_view mark) {
  std::string_view rest = text;
  skip_space(rest);
  if (!rest.starts_with(mark)) return false;
  text = rest.substr(mark.size());
  return true;
}

constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Returns the text up to its first space.
constexpr std::string_view first_word(std::string_view text) {
  return text.substr(0, text.find(' '));
}

/// Returns what follows the first `marker` in the line.
constexpr std::optional<std::string_view> after(std::string_view line, std::string_view marker) {
  const std::size_t found = line.find(marker);
  if (found == std::string_view::npos) return std::nullopt;
  return line.substr(found + marker.size());
}

constexpr bool contains(std::string_view line, std::string_view marker) {
  return line.find(marker) != std::string_view::npos;
}

/// Changes only the letters of ASCII.
inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

}  // namespace runbench::scan
