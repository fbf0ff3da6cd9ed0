#include "report/markdown_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::reports {
namespace {

/// Longer than any run of backticks in the text.
std::string fence_for(const std::string& text, std::size_t least) {
  std::string fence(least, '`');
  while (scan::contains(text, fence)) fence += '`';
  return fence;
}

/// An underscore inside a word is no emphasis, and a point or colon before a digit or a blank
/// starts no address.
bool is_plain_at(const std::string& text, std::size_t at) {
  const auto is_alphanumeric = [&](std::size_t i) {
    return i < text.size() && text[i] != '_' && scan::is_word(text[i]);
  };
  if (text[at] == '_') return is_alphanumeric(at - 1) && is_alphanumeric(at + 1);
  if (text[at] == '.' || text[at] == ':')
    return at + 1 == text.size() ||
           std::string_view(" 0123456789").find(text[at + 1]) != std::string_view::npos;
  return is_alphanumeric(at) ||
         std::string_view(" ,;%()/=+-").find(text[at]) != std::string_view::npos;
}

}  // namespace

std::string code_span(const std::string& text) {
  if (text.empty()) return text;
  const std::string code = formats::replaced(formats::printable(text), "|", "\\|");
  const std::string fence = fence_for(code, 1);
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", code);
}

std::string inline_text(const std::string& text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!is_plain_at(text, at)) return code_span(text);
  }
  return text;
}

std::string code_block(const std::vector<std::string>& lines) {
  std::string code;
  for (const std::string& line : lines) code += formats::printable(line) + '\n';
  return fmt::format("{0}text\n{1}{0}\n", fence_for(code, 3), code);
}

std::string table_row(const std::vector<std::string>& cells) {
  return "| " + formats::join(cells, " | ") + " |\n";
}

std::string within_budget(const std::vector<std::string>& items, std::size_t bytes) {
  std::string out;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (out.size() + items[i].size() > bytes)
      return fmt::format("{}\nAnd {} more, in the HTML report.\n", out, items.size() - i);
    out += items[i];
  }
  return out;
}

}  // namespace runbench::reports
