#include "skeleton.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace runbench::general {
namespace {

using scan::is_digit;

/// The line is followed by this many NUL bytes, and the skeleton follows as many blanks. So a look
/// at a neighbour needs no check of the bounds.
constexpr std::size_t kPadding = 16;

/// Only the characters that are not `plain` need a look at their neighbours.
enum class Class : std::uint8_t { plain, digit, blank, sign, word_start, fill, glyph, drop, nul };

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
  set("\1\2\b", Class::drop);
  classes[0] = Class::nul;
  return classes;
}();

/// Moves characters from a line to its skeleton. Each function handles one `Class`.
struct Cursor {
  const char* in;
  const char* end;
  const char* start;  ///< The start of the skeleton.
  char* out;
  std::vector<std::string_view>& numbers;
  bool has_decimal_comma;

  char ahead(std::ptrdiff_t offset) const { return in[offset]; }
  char behind(std::ptrdiff_t offset = 1) const { return out[-offset]; }
  std::string_view written() const { return {start, out}; }
  void copy() { *out++ = *in++; }
  void skip_digits() {
    while (is_digit(*in)) ++in;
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

  void skip_exponent() {
    const int sign = ahead(1) == '-' || ahead(1) == '+' ? 1 : 0;
    if (!is_digit(ahead(1 + sign))) return;
    in += 1 + sign;
    skip_digits();
  }

  /// Skips the thousands of `1,024`, or the decimals of `2,5E-4`.
  void skip_after_comma(const char* digits) {
    std::ptrdiff_t size = 1;
    while (is_digit(ahead(size))) ++size;
    const bool has_exponent = (ahead(size) == 'e' || ahead(size) == 'E') &&
                              (ahead(size + 1) == '-' || ahead(size + 1) == '+');
    if (has_exponent && size > 1 && in - digits == 1 && !scan::contains("[(,", {out - 1, 1})) {
      in += size;
    } else if (in > digits && in - digits <= 3 && *digits != '0' &&
               (!has_decimal_comma || (ahead(size) == ',' && is_digit(ahead(size + 1))))) {
      while (has_thousands_next()) in += 4;
    }
  }

  void take_number(const char* first) {
    const bool is_in_time = behind() == ':' && behind(2) == kWhole;
    const bool has_seconds = is_in_time && behind(3) == ':';
    const char* const digits = in;
    skip_digits();
    if (ahead(0) == ',' && !is_in_time) skip_after_comma(digits);
    const char* const whole_end = in;
    if ((ahead(0) == '.' || (has_seconds && ahead(0) == ',')) && is_digit(ahead(1))) {
      ++in;
      skip_digits();
    }
    if (ahead(0) == 'e' || ahead(0) == 'E') skip_exponent();
    add_number(first, in == whole_end ? kWhole : kReal);
  }

  void plain() {
    do {
      copy();
    } while (kClasses[static_cast<unsigned char>(*in)] == Class::plain);
  }

  /// Digits belong to a name such as `top5` or `loss2`, but not to `step5`, to `loss2.5` or to the
  /// unit in `1m30s`.
  bool continues_name() const {
    if (!scan::is_word(behind())) return false;
    if (is_number(behind(2)) || (is_letter(behind(2)) && is_number(behind(3)))) return false;
    if (written().ends_with("oss")) {
      std::ptrdiff_t size = 1;
      while (is_digit(ahead(size))) ++size;
      return ahead(size) != '.' || !is_digit(ahead(size + 1));
    }
    return std::ranges::none_of(std::array{"tep", "poch", "ter", "atch"},
                                [&](const char* tail) { return written().ends_with(tail); });
  }

  void digit() {
    if (!continues_name()) return take_number(in);
    while (is_digit(*in)) copy();
  }

  /// Returns the size of the blank at `in`, or else 0. Copied text has Unicode's spaces too.
  int size_of_blank() const {
    if (scan::is_blank(ahead(0))) return 1;
    if (ahead(0) == '\xc2') return ahead(1) == '\xa0' ? 2 : 0;
    if (ahead(0) != '\xe2' || ahead(1) != '\x80') return 0;
    const auto last = static_cast<unsigned char>(ahead(2));
    return (last >= 0x80 && last <= 0x8a) || last == 0xaf ? 3 : 0;
  }

  void blank(int size) {
    char kind = *in == '\t' ? '\t' : ' ';
    for (in += size; size_of_blank() > 0; kind = '\t') in += size_of_blank();
    *out++ = kind;
  }

  /// Most blanks are one space, and copying that saves a turn through the classes.
  void lone_space() {
    if (ahead(0) != ' ') return;
    const Class next = kClasses[static_cast<unsigned char>(ahead(1))];
    if (next != Class::blank && next != Class::glyph) copy();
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

  bool follows_name_of_metric() const {
    return std::ranges::any_of(std::array{"oss ", "mem ", "Mem ", "emory "},
                               [&](const char* tail) { return written().ends_with(tail); });
  }

  /// Returns the length of a word at `in` that stands for a value, or else 0.
  std::ptrdiff_t value_word() const {
    static constexpr auto kWords =
        std::to_array<std::string_view>({"nan", "NaN", "NAN", "Nan", "Infinity", "inf", "Inf",
                                         "INF", "null", "None", "n/a", "N/A"});
    for (const std::string_view word : kWords) {
      if (word[0] != *in || word[1] != ahead(1) || !std::string_view(in, end).starts_with(word))
        continue;
      const auto size = std::ssize(word);
      const bool has_unit = ahead(size) == 'm' && ahead(size + 1) == 's';
      const bool is_in_sentence = behind() == ' ' && is_letter(behind(2)) && ahead(size) == ' ' &&
                                  is_letter(ahead(size + 1)) && !follows_name_of_metric();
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
    if (const int size = size_of_blank(); size > 0) return blank(size);
    const bool draws_bar =
        *in == '\xe2' && ahead(1) >= '\x94' && ahead(1) <= '\x96' && ahead(2) != '\0';
    if (!draws_bar) return copy();
    const bool is_upright = ahead(1) == '\x94' && (ahead(2) == '\x82' || ahead(2) == '\x83');
    fill(is_upright ? '|' : '=', 3);
  }
};

}  // namespace

[[gnu::flatten]] void Skeleton::read(std::string_view line, bool has_decimal_comma) {
  if (line_.size() < line.size() + kPadding) {
    line_.resize(line.size() + kPadding);
    buffer_.resize(line_.size(), ' ');
  }
  char* const end = line_.data() + line.copy(line_.data(), line.size());
  std::fill_n(end, kPadding, '\0');
  numbers_.clear();
  char* const start = buffer_.data() + kPadding;
  Cursor cursor{line_.data(), end, start, start, numbers_, has_decimal_comma};
  while (cursor.in != end) {
    switch (kClasses[static_cast<unsigned char>(*cursor.in)]) {
      case Class::plain: cursor.plain(); break;
      case Class::digit: cursor.digit(); break;
      case Class::blank: cursor.blank(1); break;
      case Class::sign: cursor.sign(); break;
      case Class::word_start: cursor.word_start(); break;
      case Class::fill: cursor.fill(*cursor.in, 1); break;
      case Class::glyph: cursor.glyph(); break;
      case Class::drop: ++cursor.in; break;
      case Class::nul: cursor.copy(); break;
    }
    cursor.lone_space();
  }
  text_ = cursor.written();
}

bool Skeleton::may_have_decimals_next(std::size_t index) const {
  const char* const start = numbers_[index].data();
  const char* const end = start + numbers_[index].size();
  return end[0] == ',' && is_digit(end[1]) && start != line_.data() &&
         !scan::contains("[(,", {start - 1, 1});
}

std::optional<Number> Skeleton::number(std::size_t index) const {
  // Most numbers of a record are counts and parts of a timestamp.
  constexpr std::size_t kMostExactDigits = 15;
  const std::string_view text = numbers_[index];
  std::uint64_t value = 0;
  std::size_t digits = 0;
  for (const char c : text) {
    if (!is_digit(c) || digits == kMostExactDigits) return other_number(index);
    value = value * 10 + (c - '0');
    digits += value != 0 ? 1 : 0;
  }
  return Number{static_cast<double>(static_cast<std::int64_t>(value)), digits};
}

[[gnu::noinline, gnu::flatten]] std::optional<Number> Skeleton::other_number(
    std::size_t index) const {
  std::string_view text = numbers_[index];
  const bool is_after_colon =
      text.size() > 3 && text[2] == ',' && index > 0 &&
      numbers_[index - 1].data() + numbers_[index - 1].size() + 1 == text.data();
  const bool has_decimals_and_exponent = text.size() > 4 && (text[1] == ',' || text[2] == ',') &&
                                         text.find_first_of("eE") != std::string_view::npos;
  if (has_decimals_and_exponent) {
    std::string plain(text);
    std::ranges::replace(plain, ',', '.');
    return scan::plain_number(plain);
  }
  if (!is_after_colon) return scan::take_plain_number(text);
  // Python's logging prints the seconds of a time as `07,250`.
  const std::optional<Number> whole = scan::plain_number(text.substr(0, 2));
  const std::optional<Number> fraction = scan::plain_number(text.substr(3));
  if (!whole || !fraction) return std::nullopt;
  return Number{whole->value + fraction->value / std::pow(10.0, text.size() - 3)};
}

}  // namespace runbench::general
