#include "python_values.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <charconv>
#include <cstdlib>

#include "formats/text.hpp"
#include "formats/yaml.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::fms {
namespace {

/// Returns the value of `1:30:05`, or of a plain decimal numeral.
double sexagesimal(const std::string& digits) {
  double total = 0;
  for (const std::string& place : formats::split(digits, ":"))
    total = total * 60 + std::strtod(place.c_str(), nullptr);
  return total;
}

Value python_float(double number) {
  if (!std::isfinite(number)) return number;
  const std::string shortest = fmt::format("{}", number);
  const bool looks_whole = shortest.find_first_of(".e") == std::string::npos;
  return Value::numeral(looks_whole ? shortest + ".0" : shortest);
}

std::string in_decimal(const std::string& digits) {
  if (scan::contains(digits, ":")) return fmt::format("{:.0f}", sexagesimal(digits));
  if (!digits.starts_with('0')) return digits;
  const int base = digits.starts_with("0x") ? 16 : digits.starts_with("0b") ? 2 : 8;
  std::uint64_t number = 0;
  const auto parsed = std::from_chars(digits.data() + (base == 8 ? 0 : 2),
                                      digits.data() + digits.size(), number, base);
  if (parsed.ec != std::errc{}) throw Error("cannot read the number '" + digits + "'", "quote it");
  return std::to_string(number);
}

Value yaml_1_1_scalar(const std::string& text) {
  static const RE2 yes("yes|Yes|YES|true|True|TRUE|on|On|ON");
  static const RE2 no("no|No|NO|false|False|FALSE|off|Off|OFF");
  static const RE2 whole(R"([-+]?(0b[01_]+|0x[[:xdigit:]_]+|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*))");
  static const RE2 real(R"(([-+]?\d[\d_]*\.|\.\d)[\d_]*([eE][-+]\d+)?)"
                        R"(|[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*)");
  static const RE2 infinite(R"([-+]?\.(inf|Inf|INF))");
  static const RE2 not_a_number(R"(\.(nan|NaN|NAN))");

  const bool negative = text.starts_with('-');
  const std::string digits =
      formats::replaced(text.substr(negative || text.starts_with('+') ? 1 : 0), "_", "");
  if (RE2::FullMatch(text, yes)) return true;
  if (RE2::FullMatch(text, no)) return false;
  if (RE2::FullMatch(text, infinite)) return negative ? "-inf" : "inf";
  if (RE2::FullMatch(text, not_a_number)) return "nan";
  if (RE2::FullMatch(text, real)) return python_float((negative ? -1 : 1) * sexagesimal(digits));
  if (!RE2::FullMatch(text, whole)) return text;
  const std::string decimal = in_decimal(digits);
  return Value::numeral(negative && decimal != "0" ? '-' + decimal : decimal);
}

std::string python_literal(const std::string& text) {
  const char quote = scan::contains(text, "'") && !scan::contains(text, "\"") ? '"' : '\'';
  std::string out(1, quote);
  for (const char c : text) {
    if (c == quote || c == '\\') {
      out += {'\\', c};
    } else if (const std::size_t at = std::string_view("\n\r\t").find(c); at != std::string::npos) {
      out += {'\\', "nrt"[at]};
    } else if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      out += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  return out + quote;
}

std::string python_repr(const Value& value) {
  return value.is_string() ? python_literal(value.text()) : python_str(value);
}

}  // namespace

Value read_pyyaml(const std::filesystem::path& path) {
  return formats::read_yaml(path, yaml_1_1_scalar);
}

std::string python_str(const Value& value) {
  if (value.is_null()) return "None";
  if (value.is_boolean()) return value.boolean() ? "True" : "False";
  if (value.is_scalar()) return value.text();
  std::vector<std::string> pieces;
  if (value.is_list()) {
    for (const Value& item : value.list()) pieces.push_back(python_repr(item));
    return '[' + formats::join(pieces, ", ") + ']';
  }
  for (const auto& [key, member] : value.map())
    pieces.push_back(python_literal(key) + ": " + python_repr(member));
  return '{' + formats::join(pieces, ", ") + '}';
}

}  // namespace runbench::fms
