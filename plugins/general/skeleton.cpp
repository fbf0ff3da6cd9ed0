#include "skeleton.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace runbench::general {
namespace {

using scan::is_digit;

/// Only the characters that are not `plain` need a look at their neighbours.
enum class Class : std::uint8_t { plain, digit, blank, sign, word_start, fill, glyph, control };

constexpr std::array<Class, 256> kClasses = [] {
  std::array<Class, 256> classes{};
  const auto set = [&](std::string_view characters, Class to) {
    for (const char c : characters) classes[static_cast<unsigned char>(c)] = to;
  };
  set("0123456789", Class::digit);
  set(" \t", Class::blank);
  set("-+.", Class::sign);
  set("nNiI", Class::word_start);
  set("=#", Class::fill);
  set("\xc2\xe2", Class::glyph);
  set("\1\2\b", Class::control);
  return classes;
}();

/// Moves characters from a line to its skeleton. Each function handles one `Class`.
struct Cursor {
  const char* in;
  const char* end;
  const char* start;  ///< The start of the skeleton.
  char* out;
  std::vector<std::string_view>& numbers;

  char ahead(std::ptrdiff_t offset) const { return offset < end - in ? in[offset] : '\0'; }
  char behind(std::ptrdiff_t offset = 1) const {
    return offset <= out - start ? out[-offset] : ' ';
  }
  std::string_view written() const { return {start, out}; }
  void copy() { *out++ = *in++; }
  void skip_digits() {
    while (in != end && is_digit(*in)) ++in;
  }

  void add_number(const char* first, char kind) {
    numbers.emplace_back(first, in);
    if (behind() == '\t' && out - start > 1 && !is_number(behind(2))) out[-1] = ' ';  // Padding.
    *out++ = kind;
  }

  bool has_thousands_next() const {
    return ahead(0) == ',' && is_digit(ahead(1)) && is_digit(ahead(2)) && is_digit(ahead(3)) &&
           !is_digit(ahead(4));
  }

  void take_number(const char* first) {
    const bool is_in_time = behind() == ':' && behind(2) == kWhole;
    const bool has_seconds = is_in_time && behind(3) == ':';
    skip_digits();
    if (!is_in_time && in - first <= 3 && *first != '0') {
      while (has_thousands_next()) in += 4;
    }
    const char* const whole_end = in;
    if ((ahead(0) == '.' || (has_seconds && ahead(0) == ',')) && is_digit(ahead(1))) {
      ++in;
      skip_digits();
    }
    const int sign = ahead(1) == '-' || ahead(1) == '+' ? 1 : 0;
    if ((ahead(0) == 'e' || ahead(0) == 'E') && is_digit(ahead(1 + sign))) {
      in += 1 + sign;
      skip_digits();
    }
    add_number(first, in == whole_end ? kWhole : kReal);
  }

  /// Digits belong to a name such as `top5`, but not to `step5` or to the unit in `1m30s`.
  bool continues_name() const {
    if (!scan::is_word(behind())) return false;
    if (is_number(behind(2)) || (is_letter(behind(2)) && is_number(behind(3)))) return false;
    return std::ranges::none_of(std::array{"tep", "poch", "ter", "atch"},
                                [&](const char* tail) { return written().ends_with(tail); });
  }

  void digit() {
    if (!continues_name()) return take_number(in);
    while (in != end && is_digit(*in)) copy();
  }

  /// Returns the size of the blank at `in`, or else 0. Copied text has Unicode's spaces too.
  int size_of_blank() const {
    if (scan::is_blank(ahead(0))) return 1;
    if (ahead(0) == '\xc2') return ahead(1) == '\xa0' ? 2 : 0;
    if (ahead(0) != '\xe2' || ahead(1) != '\x80') return 0;
    const auto last = static_cast<unsigned char>(ahead(2));
    return (last >= 0x80 && last <= 0x8a) || last == 0xaf ? 3 : 0;
  }

  void blank() {
    char kind = *in == '\t' ? '\t' : ' ';
    in += size_of_blank();
    for (; size_of_blank() > 0; kind = '\t') in += size_of_blank();
    *out++ = kind;
  }

  void sign() {
    const char before = behind();
    if (before == *in) {
      ++in;
    } else if (scan::is_word(before) || is_number(before) || !is_digit(ahead(1))) {
      copy();
    } else {
      const char* const first = *in == '.' ? in : in++;
      take_number(first);
    }
  }

  /// Returns the length of a word at `in` that stands for a value, or else 0.
  std::ptrdiff_t value_word() const {
    for (const std::string_view word : {"nan", "NaN", "NAN", "Nan", "Infinity", "inf", "Inf", "INF",
                                        "null", "None", "n/a", "N/A"}) {
      if (!std::string_view(in, end).starts_with(word)) continue;
      const auto size = std::ssize(word);
      const bool has_unit = ahead(size) == 'm' && ahead(size + 1) == 's';
      const bool is_in_sentence = behind() == ' ' && is_letter(behind(2)) && ahead(size) == ' ' &&
                                  is_letter(ahead(size + 1)) && !written().ends_with("oss ");
      const bool is_name = ahead(size) == '=' || (scan::is_word(ahead(size)) && !has_unit);
      return is_name || is_in_sentence ? 0 : size;
    }
    return 0;
  }

  void word_start() {
    const std::ptrdiff_t size = scan::is_word(behind()) || ahead(1) == 't' ? 0 : value_word();
    if (size == 0) return copy();
    if (behind() == '-') --out;
    in += size;
    add_number(in - size, kReal);
  }

  void fill(char c, int bytes) {
    if (behind() != c) *out++ = c;
    in += bytes;
  }

  /// UTF-8 has its box drawings and blocks from E2 94 80 to E2 96 BF.
  void glyph() {
    if (size_of_blank() > 0) return blank();
    const bool draws_bar =
        *in == '\xe2' && ahead(1) >= '\x94' && ahead(1) <= '\x96' && ahead(2) != '\0';
    if (!draws_bar) return copy();
    const bool is_upright = ahead(1) == '\x94' && (ahead(2) == '\x82' || ahead(2) == '\x83');
    fill(is_upright ? '|' : '=', 3);
  }
};

}  // namespace

[[gnu::flatten]] void Skeleton::read(std::string_view line) {
  if (buffer_.size() < line.size()) buffer_.resize(line.size());
  numbers_.clear();
  Cursor cursor{line.data(), line.data() + line.size(), buffer_.data(), buffer_.data(), numbers_};
  while (cursor.in != cursor.end) {
    const Class next = kClasses[static_cast<unsigned char>(*cursor.in)];
    if (next == Class::plain) {
      cursor.copy();
      continue;
    }
    switch (next) {
      case Class::digit: cursor.digit(); break;
      case Class::blank: cursor.blank(); break;
      case Class::sign: cursor.sign(); break;
      case Class::word_start: cursor.word_start(); break;
      case Class::fill: cursor.fill(*cursor.in, 1); break;
      case Class::glyph: cursor.glyph(); break;
      default: ++cursor.in;
    }
  }
  size_ = cursor.written().size();
}

std::optional<Number> Skeleton::number(std::size_t index) const {
  std::string_view text = numbers_[index];
  const bool is_after_colon =
      text.size() > 3 && text[2] == ',' && index > 0 &&
      numbers_[index - 1].data() + numbers_[index - 1].size() + 1 == text.data();
  if (!is_after_colon) return scan::take_plain_number(text);
  // Python's logging prints the seconds of a time as `07,250`.
  const std::optional<Number> whole = scan::plain_number(text.substr(0, 2));
  const std::optional<Number> fraction = scan::plain_number(text.substr(3));
  if (!whole || !fraction) return std::nullopt;
  return Number{whole->value + fraction->value / std::pow(10.0, text.size() - 3)};
}

}  // namespace runbench::general
