#include "report/phrases.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/text.hpp"
#include "formats/units.hpp"

namespace runbench::reports {

std::string with_unit(double value, const std::string& unit) {
  return joined_unless_empty({formats::format_figure(value), unit}, " ");
}

HandyUnit handy_unit(const std::string& unit, double typical) {
  constexpr double kGib = 1 << 30;
  return unit == "bytes" && typical >= kGib / 10 ? HandyUnit{"GiB", 1 / kGib} : HandyUnit{unit};
}

std::string figure_or(const char* otherwise, const std::optional<double>& value) {
  return value ? formats::format_figure(*value) : otherwise;
}

std::string joined_unless_empty(std::vector<std::string> pieces, std::string_view separator) {
  std::erase(pieces, "");
  return formats::join(pieces, separator);
}

std::string common_folder(const std::vector<std::string>& texts) {
  if (texts.empty()) return "";
  std::string shared = texts.front();
  for (const std::string& text : texts)
    shared.erase(std::ranges::mismatch(shared, text).in1, shared.end());
  return shared.substr(0, shared.rfind('/') + 1);
}

std::vector<std::string> at_most(std::size_t count, std::vector<std::string> lines) {
  if (lines.size() <= count) return lines;
  const std::size_t rest = lines.size() - count;
  lines.resize(count);
  lines.push_back(fmt::format("and {} more", rest));
  return lines;
}

}  // namespace runbench::reports
