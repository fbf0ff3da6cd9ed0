#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "arguments.hpp"
#include "commands.hpp"
#include "runbench/report.hpp"
#include "runbench/report_files.hpp"

namespace runbench::cli {

/// Returns `--format`, `--output` and `--report` for a report that has those formats.
Flags report_flags(const std::string& choices);
Flags output_flags();
/// Returns the flags for results that only those two formats can show.
Flags terminal_or_json_flags();

/// One report that the flags ask for.
struct Destination {
  std::string format;
  std::filesystem::path file;  ///< Empty for standard output.

  /// These return whether the report was written. An error is printed, and stops no other report.
  [[nodiscard]] bool write(const std::string& text) const;
  [[nodiscard]] bool try_to_write(const std::function<std::string()>& render) const;
};

/// Writes every report of a bisection or a tuning that it can, and returns the exit code.
template <class Found>
int write_reports(const std::vector<Destination>& all, const Found& found) {
  int code = exit_code_of(found);
  for (const Destination& destination : all) {
    if (!destination.try_to_write([&] { return report(found, destination.format); }))
      code = kNotPassed;
  }
  return code;
}

std::vector<Destination> destinations(const Arguments& arguments);
/// Returns the files of those destinations that are not standard output.
std::vector<std::filesystem::path> report_files(const Arguments& arguments);

/// Calls `check_report_files` with the inputs that the command line names.
void check_reports(const Arguments& arguments, const Suite& suite = {});

/// The reports of results or of a comparison. The constructor checks their formats.
class Outputs {
 public:
  Outputs(const Arguments& arguments, Registry& registry);

  /// Returns what the reports need of a log.
  KeptSeries kept_series() const;

  /// Prints the runs' warnings, unless some report has room for them. A launch has printed them
  /// already, and `deliver` prints those of a comparison.
  void pass_on_warnings(const Results& results) const;

  /// Writes every report that it can, and returns the exit code that the results call for.
  int deliver(const Results& results) const;
  int deliver(const Comparison& comparison) const;

 private:
  bool shows_warnings() const;
  /// Prints its warnings and what it judged, unless some report has room for them.
  void pass_on_notes(const Comparison& comparison) const;
  template <class Render>
  int write_all(int code, Render render) const;

  std::vector<std::pair<Destination, std::unique_ptr<Reporter>>> reports_;
};

}  // namespace runbench::cli
