#include "formats/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "runbench/plugin/scanner.hpp"

namespace runbench::formats {
namespace {

std::optional<double> take_unit(std::string_view& text) {
  constexpr std::array<std::pair<std::string_view, double>, 6> kUnits{
      {{"ms", 0.001}, {"min", 60}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}}};
  text = scan::trimmed(text);
  for (const auto& [suffix, seconds] : kUnits) {
    if (text.starts_with(suffix)) {
      text.remove_prefix(suffix.size());
      return seconds;
    }
  }
  return std::nullopt;
}

std::optional<double> seconds_in(std::string_view text) {
  if (const auto bare = scan::plain_number(text)) return bare->value;
  double total = 0;
  while (!text.empty()) {
    const auto amount = scan::take_plain_number(text);
    const auto unit = take_unit(text);
    if (!amount || !unit || amount->value < 0) return std::nullopt;
    total += amount->value * *unit;
  }
  return total;
}

}  // namespace

double parse_duration(const Value& value) {
  constexpr double kTenYears = 10 * 365 * 86400.0;
  const auto seconds = value.is_scalar() ? seconds_in(value.text()) : std::nullopt;
  if (seconds && *seconds > 0 && *seconds < kTenYears) return *seconds;
  throw Error(value.where(), "expected a duration above zero, found " + value.quoted(),
              "write it like 90s, 30m or 1h30m");
}

double parse_fraction(const Value& value) {
  const std::string_view text = value.is_scalar() ? std::string_view(value.text()) : "";
  const bool is_percent = text.ends_with('%');
  const auto number = scan::plain_number(text.substr(0, text.size() - (is_percent ? 1 : 0)));
  if (!number || !(number->value >= 0 && std::isfinite(number->value)) ||
      (!is_percent && number->value >= 1)) {
    throw Error(value.where(), "expected a percentage, found " + value.quoted(),
                "write it like 2% or 0.02");
  }
  return is_percent ? number->value / 100 : number->value;
}

std::string format_duration(double seconds) {
  if (seconds < 59.5) return fmt::format("{:.2g} s", seconds);
  const long whole = std::lround(seconds);
  const bool hours = whole >= 3600;
  const long count = hours ? whole / 60 : whole;
  const std::string head = fmt::format("{} {}", count / 60, hours ? "h" : "min");
  return count % 60 == 0 ? head : fmt::format("{} {} {}", head, count % 60, hours ? "min" : "s");
}

std::string format_bytes(std::uintmax_t bytes) {
  const double mib = static_cast<double>(bytes) / 1024 / 1024;
  return mib < 1024 ? fmt::format("{:.0f} MiB", mib) : fmt::format("{:.1f} GiB", mib / 1024);
}

std::string format_figure(double value) {
  const double size = std::abs(value);
  if (std::isnan(value)) return "nan";
  if (size < 1000 && size == std::floor(size)) return fmt::format("{}", value + 0.0);
  if (size < 1e-4 || size >= 1e12) return fmt::format("{:.4g}", value);
  const int decimals = std::max(0, 3 - static_cast<int>(std::floor(std::log10(size))));
  std::string text = fmt::format("{:.{}f}", size, decimals);
  for (std::size_t end = std::min(text.find('.'), text.size()); end > 3; end -= 3) {
    text.insert(end - 3, 1, ',');
  }
  return value < 0 ? '-' + text : text;
}

}  // namespace runbench::formats
