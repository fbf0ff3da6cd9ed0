#include "report/html/markup.hpp"

#include <algorithm>

#include "formats/text.hpp"
#include "formats/unicode.hpp"

namespace runbench::reports {
namespace {

/// XML 1.0 allows neither control characters nor U+FFFE and U+FFFF, even as references.
std::string legal_characters(std::string_view text) {
  const auto is_plain = [](char c) { return (c >= ' ' && c <= '~') || c == '\n'; };
  if (std::ranges::all_of(text, is_plain)) return std::string(text);
  std::vector<std::string> lines = formats::split(text, "\n");
  for (std::string& line : lines) line = formats::printable(line);
  return formats::replaced(formats::replaced(formats::join(lines, "\n"), "\uFFFE", "\uFFFD"),
                           "\uFFFF", "\uFFFD");
}

}  // namespace

Markup Markup::text(std::string_view text) {
  Markup out;
  for (const char c : legal_characters(text)) {
    switch (c) {
      case '&': out.source_ += "&amp;"; break;
      case '<': out.source_ += "&lt;"; break;
      case '>': out.source_ += "&gt;"; break;
      case '"': out.source_ += "&quot;"; break;
      case '\'': out.source_ += "&#39;"; break;
      default: out.source_ += c;
    }
  }
  return out;
}

Markup Markup::verbatim(std::string source) {
  Markup out;
  out.source_ = std::move(source);
  return out;
}

}  // namespace runbench::reports
