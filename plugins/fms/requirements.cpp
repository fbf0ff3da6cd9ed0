#include "requirements.hpp"

#include "formats/text.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::fms {

std::string RequirementsReporter::report(const Results& results) {
  std::string out;
  for (const auto& [name, version] : results.provenance["python"]["packages"].map()) {
    if (!version.is_scalar()) continue;
    out += name + (scan::contains(version.text(), "://") ? " @ " : "==") + version.text() + '\n';
  }
  return out;
}

Value parse_requirements(std::string_view text) {
  Value packages = Value::Map();
  for (const std::string& line : formats::split_list(text, "\r\n")) {
    if (line.starts_with('#') || line.starts_with('-')) continue;
    for (const std::string_view mark : {" @ ", "=="}) {
      const std::size_t at = line.find(mark);
      if (at == std::string::npos) continue;
      packages.set(line.substr(0, at), line.substr(at + mark.size()));
      break;
    }
  }
  return packages;
}

}  // namespace runbench::fms
