#include "formats/csv.hpp"

#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::formats {

std::string csv_line(const std::vector<std::string>& cells) {
  std::vector<std::string> written;
  for (const std::string& cell : cells) {
    const std::string text = valid_utf8(cell);
    const bool plain = text.find_first_of(",\"\r\n") == std::string::npos;
    written.push_back(plain ? text : '"' + replaced(text, "\"", "\"\"") + '"');
  }
  return join(written, ",") + '\n';
}

std::string inert_cell(const std::string& text) {
  const bool formula = text.find_first_of("=+-@\t\r") == 0 && !scan::plain_number(text);
  return formula ? '\'' + text : text;
}

}  // namespace runbench::formats
