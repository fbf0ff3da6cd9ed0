#include <fmt/format.h>

#include <array>

#include "formats/text.hpp"
#include "report/formats.hpp"
#include "runbench/doctor.hpp"
#include "store/stored_document.hpp"

namespace runbench {

constexpr auto names(detail::Spelling /*tag*/, Diagnosis::Level /*level*/) {
  return std::array{"ok", "warning", "problem"};
}

RUNBENCH_FIELDS(Diagnosis::Finding, level, topic, message, hint);

namespace {

/// A paragraph in the third column, with the label in the first two.
std::string labelled(const std::string& label, const std::string& text) {
  constexpr std::size_t kLabelWidth = 19;
  std::string lines;
  for (const std::string& line :
       formats::split_list(reports::terminal_paragraph(text, kLabelWidth), "\n"))
    lines += fmt::format("{:<{}}{}\n", lines.empty() ? label : "", kLabelWidth, line);
  return lines;
}

std::string terminal_diagnosis(const Diagnosis& diagnosis) {
  std::string out;
  for (const auto& [level, topic, message, hint] : diagnosis.findings) {
    out += labelled(fmt::format("{:<9}{}", detail::name_of(level), topic), message);
    if (!hint.empty()) out += labelled("", "hint: " + hint);
  }
  const auto count = [&](Diagnosis::Level level) {
    return formats::counted(
        std::ranges::count(diagnosis.findings, level, &Diagnosis::Finding::level),
        detail::name_of(level));
  };
  return out + fmt::format("\n{}, {}\n", count(Diagnosis::Level::problem),
                           count(Diagnosis::Level::warning));
}

}  // namespace

std::string report(const Diagnosis& diagnosis, const std::string& format) {
  if (format == "terminal") return terminal_diagnosis(diagnosis);
  if (format != "json")
    throw Error("a diagnosis has no format '" + format + "'", "use terminal or json");
  return store::versioned_json(
      Value::Map{{"ok", diagnosis.ok()}, {"findings", detail::encode(diagnosis.findings)}});
}

}  // namespace runbench
