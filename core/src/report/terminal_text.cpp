#include "report/terminal_text.hpp"

#include <fmt/format.h>

#include "compare/next_step.hpp"
#include "formats/shell.hpp"
#include "formats/text_table.hpp"
#include "formats/unicode.hpp"
#include "report/overview.hpp"
#include "report/result_files.hpp"
#include "runbench/plugin/error.hpp"

namespace runbench::reports {
namespace fs = std::filesystem;

std::string paragraph(const std::string& text, std::size_t indent) {
  constexpr std::size_t kWidth = kTerminalWidth - 2;
  return std::string(indent, ' ') +
         formats::wrapped(formats::printable(text), kWidth - indent, std::string(indent + 2, ' ')) +
         '\n';
}

std::string flush_paragraph(const std::string& text) {
  return text.empty() ? "" : formats::wrapped(formats::printable(text), kTerminalWidth, "") + '\n';
}

std::string titled_list(const std::string& title, const std::vector<std::string>& items) {
  std::string out = items.empty() ? "" : '\n' + title + '\n';
  for (const std::string& item : items) out += paragraph(item);
  return out;
}

std::string next_step(const std::optional<NextStep>& next) {
  if (!next || next->command.empty()) return "";
  return fmt::format("\n{}  {}\n", flush_paragraph("Next, " + next->purpose + ':'),
                     formats::printable(next->command));
}

std::string where_results_are(const Results& results) {
  if (!has_own_directory(results)) return "";
  const auto shown = [](const fs::path& path) {
    return formats::printable(formats::shell_quote(comparison::display_path(path)));
  };
  std::string out = fmt::format("\nResults: {}\n", shown(results.directory));
  std::error_code ignored;
  if (const fs::path page = fs::path(results.directory) / kHtmlFile; fs::exists(page, ignored))
    out += fmt::format("Report:  {}\n", shown(page));
  return out;
}

std::string failure_details(const Failure& failure, const fs::path& root, std::size_t indent) {
  std::string out = paragraph(failure.message, indent);
  if (!failure.hint.empty()) out += paragraph("hint: " + failure.hint, indent);
  if (failure.file.empty()) return out;
  const Location log{comparison::display_path(root / failure.file), static_cast<int>(failure.line)};
  return out + fmt::format("{:{}}log: {}\n", "", indent, formats::printable(log.text()));
}

}  // namespace runbench::reports
