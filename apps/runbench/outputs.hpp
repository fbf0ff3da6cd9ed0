#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "arguments.hpp"
#include "exit_codes.hpp"
#include "runbench/read.hpp"
#include "runbench/report.hpp"

namespace runbench::cli {

int exit_code_of(const Comparison& comparison);

/// Returns `--format`, `--output` and `--report` for a report that has those formats.
Flags report_flags(const std::string& choices);
Flags output_flags();
/// For what only those two formats can show.
Flags terminal_or_json_flags();

/// Returns the absolute path, with its symbolic links resolved. The file need not exist.
std::filesystem::path real_path(const std::filesystem::path& path);

/// One report that the flags ask for.
struct Destination {
  std::string format;
  std::filesystem::path file;  ///< Empty for standard output.

  /// Returns whether it could. An error is printed, and costs no other report.
  [[nodiscard]] bool write(const std::string& text) const;
  [[nodiscard]] bool try_to_write(const std::function<std::string()>& render) const;
};

/// Writes every report of a bisection or a tuning that it can. Returns `code` if it wrote all.
template <class Found>
int write_reports(const std::vector<Destination>& all, const Found& found, int code) {
  for (const Destination& destination : all) {
    if (!destination.try_to_write([&] { return report(found, destination.format); }))
      code = kNotPassed;
  }
  return code;
}

/// Throws for a file that could not be written, so that this shows before any work is done.
std::vector<Destination> destinations(const Arguments& arguments);

/// Reports of results. Formats and files are checked when it is built.
class Outputs {
 public:
  Outputs(const Arguments& arguments, Registry& registry);

  /// What the reports need of a log.
  KeptSeries kept_series() const;

  /// Prints the runs' warnings, unless some report has room for them. A launch has printed them
  /// already, and `deliver` sees to a comparison's.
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
