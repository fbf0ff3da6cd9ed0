// Builds HTML and XML. Every string is escaped unless it is already `Markup`.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

#include "formats/text.hpp"
#include "formats/unicode.hpp"

namespace runbench::reports {

struct Markup {
  std::string source;

  bool empty() const { return source.empty(); }
  void operator+=(const Markup& more) { source += more.source; }
  friend Markup operator+(const Markup& head, const Markup& tail) {
    return {head.source + tail.source};
  }
};

/// Escapes text for use between tags or in a quoted attribute. XML 1.0 allows neither control
/// characters nor U+FFFE and U+FFFF, so those are spelled out or replaced. Newlines stay.
inline std::string escaped(std::string_view text) {
  constexpr std::pair<const char*, const char*> kReplacements[] = {
      {"&", "&amp;"}, {"<", "&lt;"},        {">", "&gt;"},       {"\"", "&quot;"},
      {"'", "&#39;"}, {"\uFFFE", "\uFFFD"}, {"\uFFFF", "\uFFFD"}};
  std::vector<std::string> lines = formats::split(text, "\n");
  for (std::string& line : lines) line = formats::printable(line);
  std::string out = formats::join(lines, "\n");
  for (const auto& [from, to] : kReplacements) out = formats::replaced(std::move(out), from, to);
  return out;
}
inline std::string escaped(const Markup& markup) { return markup.source; }
template <class Number>
requires std::is_arithmetic_v<Number> Number escaped(Number number) { return number; }

/// Fills in a literal pattern as fmt does, and escapes every argument that is text.
template <class... Arguments>
Markup markup(fmt::format_string<decltype(escaped(std::declval<const Arguments&>()))...> pattern,
              const Arguments&... arguments) {
  return {fmt::format(pattern, escaped(arguments)...)};
}

}  // namespace runbench::reports
