#include "formats/unicode.hpp"

#include <fmt/format.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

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

/// Line separators, and the marks that reverse the direction of what follows.
bool rearranges_text(unsigned code) {
  return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/// Calls `visit(code_point, bytes)` along the text; an invalid byte reads as U+FFFD.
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

std::string from_utf16(std::string_view bytes) {
  const std::size_t high_byte = bytes[0] == '\xfe' ? 0 : 1;
  const auto unit_at = [&](std::size_t at) -> unsigned {
    if (at + 1 >= bytes.size()) return 0;
    return static_cast<unsigned char>(bytes[at + high_byte]) * 256U +
           static_cast<unsigned char>(bytes[at + 1 - high_byte]);
  };
  rapidjson::StringBuffer out;
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2) {
    unsigned code = unit_at(at);
    if ((code & 0xfc00U) == 0xd800 && (unit_at(at + 2) & 0xfc00U) == 0xdc00) {
      at += 2;
      code = 0x10000 + ((code & 0x3ffU) << 10U) + (unit_at(at) & 0x3ffU);
    }
    Utf8::Encode(out, (code & ~0x7ffU) == 0xd800 ? kReplacement : code);
  }
  return {out.GetString(), out.GetSize()};
}

}  // namespace

bool is_utf16(std::string_view bytes) {
  return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
}

std::string decode_text(std::string bytes) {
  if (is_utf16(bytes)) return from_utf16(bytes);
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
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
    used += std::max<std::size_t>(columns_of(code), 1);  // Or accents could go on without end.
    if (used + kEllipsis.size() <= width) kept += bytes;
  });
  return used <= width ? std::string(text) : kept.append(kEllipsis);
}

}  // namespace runbench::formats
