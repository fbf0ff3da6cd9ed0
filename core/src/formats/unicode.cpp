#include "formats/unicode.hpp"

#include <fmt/format.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <clocale>
#include <cstdint>
#include <cwchar>
#include <utility>

#include "formats/text.hpp"
#include "runbench/plugin/error.hpp"

namespace runbench::formats {
namespace {

using Utf8 = rapidjson::UTF8<>;
constexpr unsigned kReplacement = 0xfffd;

/// Asks the C library's tables, whatever locale the program has chosen.
std::size_t columns_of(unsigned code) {
  static const locale_t kUnicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (code < 0x80 || kUnicode == nullptr) return 1;
  const locale_t before = ::uselocale(kUnicode);
  const int columns = ::wcwidth(static_cast<wchar_t>(code));
  ::uselocale(before);
  return columns < 0 ? 1 : columns;
}

/// Recognises line separators, and the marks that reverse the direction of what follows.
bool rearranges_text(unsigned code) {
  return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/// Calls `visit(code_point, bytes)` for each character. An invalid byte reads as U+FFFD.
template <class Visit>
void for_each_code_point(std::string_view text, Visit visit) {
  while (!text.empty()) {
    rapidjson::MemoryStream stream(text.data(), text.size());
    unsigned code = 0;
    const bool valid = Utf8::Decode(stream, &code);
    const std::size_t size = valid ? stream.Tell() : 1;
    visit(valid ? code : kReplacement, valid ? text.substr(0, size) : "\xef\xbf\xbd");
    text.remove_prefix(size);
  }
}

}  // namespace

std::string_view TextDecoder::decode(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (!std::exchange(has_started_, true)) {
    if (bytes.starts_with("\xef\xbb\xbf")) return bytes.substr(3);
    const bool is_utf32 =
        bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0\xfe\xff"sv);
    if (!is_utf32 && !bytes.starts_with("\xff\xfe") && !bytes.starts_with("\xfe\xff")) return bytes;
    iconv_t converter = ::iconv_open("UTF-8//IGNORE", is_utf32 ? "UTF-32" : "UTF-16");
    if (reinterpret_cast<std::intptr_t>(converter) == -1)
      throw Error("this system's iconv cannot convert UTF-16 or UTF-32", "save the file as UTF-8");
    converter_.reset(converter);
  }
  if (!converter_) return bytes;

  input_ += bytes;
  output_.resize(2 * input_.size());
  char* in = input_.data();
  char* out = output_.data();
  std::size_t in_left = input_.size();
  std::size_t out_left = output_.size();
  // iconv may return early after it has skipped an invalid character.
  for (std::size_t before = 0; std::exchange(before, in_left) != in_left;)
    ::iconv(converter_.get(), &in, &in_left, &out, &out_left);
  input_.erase(0, input_.size() - in_left);
  return {output_.data(), out};
}

std::string decode_text(std::string bytes) {
  TextDecoder decoder;
  const std::string_view text = decoder.decode(bytes);
  if (text.data() != bytes.data()) return std::string(text);
  return bytes;
}

std::string valid_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string(text);
  std::string out;
  for_each_code_point(text, [&](unsigned /*code*/, std::string_view bytes) { out += bytes; });
  return out;
}

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }))
    return std::string(text);
  std::string out;
  for_each_code_point(text, [&](unsigned code, std::string_view bytes) {
    if (code == '\n' || code == '\t') {
      out += code == '\n' ? "\\n" : "\\t";
    } else if (code < 0x20 || (code >= 0x7f && code < 0xa0)) {
      out += fmt::format("\\x{:02x}", code);
    } else if (rearranges_text(code)) {
      out += fmt::format("\\u{:04x}", code);
    } else {
      out += bytes;
    }
  });
  return out;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  for_each_code_point(
      text, [&](unsigned code, std::string_view /*bytes*/) { width += columns_of(code); });
  return width;
}

std::string shortened(std::string_view text, std::size_t width) {
  constexpr std::string_view kEllipsis = "...";
  std::string kept;
  std::size_t used = 0;
  for_each_code_point(text, [&](unsigned code, std::string_view bytes) {
    used += std::max<std::size_t>(columns_of(code), 1);  // This limits a run of accents too.
    if (used + kEllipsis.size() <= width) kept += bytes;
  });
  return used <= width ? std::string(text) : kept.append(kEllipsis);
}

void TextTable::add_column(Align align, std::vector<std::string> cells) {
  Column column{align, std::move(cells)};
  for (std::string& cell : column.cells) {
    cell = printable(cell);
    column.width = std::max(column.width, display_width(cell));
  }
  if (column.width > 0) columns_.push_back(std::move(column));
}

std::vector<std::string> TextTable::lines() const {
  std::vector<std::string> all(columns_.empty() ? 0 : columns_.front().cells.size());
  for (std::size_t row = 0; row < all.size(); ++row) {
    std::string& line = all[row];
    for (const auto& [align, cells, width] : columns_) {
      const std::string padding(width - display_width(cells[row]), ' ');
      line.append(align == Align::left ? cells[row] + padding : padding + cells[row]).append("  ");
    }
    line.erase(line.find_last_not_of(' ') + 1);
  }
  return all;
}

std::string TextTable::text(std::string_view indent) const {
  std::string out;
  for (const std::string& line : lines()) {
    if (!line.empty()) out.append(indent).append(line).append("\n");
  }
  return out;
}

std::string wrapped(std::string_view text, std::size_t width, std::string_view indent) {
  std::string out;
  std::size_t used = 0;
  for (const std::string& word : split_list(text, " ")) {
    if (used > 0 && used + 1 + display_width(word) > width) {
      out.append("\n").append(indent);
      used = 0;
    }
    if (used > 0) out += ' ';
    out += word;
    used += display_width(word) + (used > 0 ? 1 : 0);
  }
  return out;
}

}  // namespace runbench::formats
