#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "arguments.hpp"
#include "commands.hpp"
#include "console.hpp"
#include "interruption.hpp"
#include "runbench/report.hpp"
#include "runbench/report_files.hpp"

namespace runbench::cli {

/// Returns `--format`, `--output` and `--report` for a report that has those formats.
Flags report_flags(const std::string& choices);
Flags output_flags();
/// The formats of a history, a tuning and a bisection.
inline constexpr const char* kDocumentFormats = "terminal, markdown, html, json";

/// One report that the flags ask for.
struct Destination {
  std::string format;
  std::filesystem::path file;  ///< It is empty for standard output.

  /// Returns whether the report was written. An error is printed, and stops no other report.
  [[nodiscard]] bool write(const std::function<std::string()>& render) const;
};

std::vector<Destination> destinations(const Arguments& arguments);
/// Returns the files of those destinations that are not standard output.
std::vector<std::filesystem::path> report_files(const Arguments& arguments);

/// Calls `check_report_files` with the inputs that the command line names.
void check_reports(const Arguments& arguments, const Suite& suite = {});

/// Prints the plan in the place of the first report, and returns the exit code.
int show_plan(const SuitePlan& plan, const Arguments& arguments);

/// The reports of results or of a comparison. The constructor checks their formats.
class Outputs {
 public:
  Outputs(const Arguments& arguments, Registry& registry);

  /// Returns what the reports need of a log.
  KeptSeries kept_series() const { return kept_series_; }

  /// Writes every report that it can, and returns the exit code that the results call for. If no
  /// format shows warnings, it prints those of the comparison, and which metrics were judged.
  int deliver(const Results& results) const;
  int deliver(const Comparison& comparison) const;
  /// Also prints the warnings of the runs in that case. A launch has printed them already.
  int deliver_with_warnings(const Results& results) const;

 private:
  template <class Render>
  int write_all(int code, const Comparison* comparison, Render render) const;

  std::vector<std::pair<Destination, std::unique_ptr<Reporter>>> reports_;
  KeptSeries kept_series_ = KeptSeries::needed;
  bool shows_warnings_ = false;
};

/// Writes reports in the built-in formats, and returns whether all of them were written.
bool write_reports(const auto& subject, const std::vector<Destination>& all) {
  return std::ssize(all) == std::ranges::count_if(all, [&](const Destination& to) {
           return to.write([&] { return report(subject, to.format); });
         });
}

/// The reports of a bisection or a tuning, which only the built-in formats can show.
template <class Result>
class BuiltInOutputs {
 public:
  BuiltInOutputs(const Arguments& arguments, Registry& /*registry*/)
      : all_(destinations(arguments)) {
    for (const Destination& to : all_) report(Result(), to.format);  // It throws for other formats.
  }

  int deliver(const Result& result) const {
    return write_reports(result, all_) ? exit_code_of(result) : kNotPassed;
  }

 private:
  std::vector<Destination> all_;
};

/// Calls `work(observer, stop_token)`, which starts jobs, writes the reports of its result, and
/// returns the exit code. The formats are checked first, so that a mistake in them costs no run.
template <class Reports = Outputs, class Work>
int run_and_report(const Arguments& arguments, Registry& registry, Work work) {
  const Reports reports(arguments, registry);
  Console console;
  const Interruption interruption;
  return interruption.exit_code(reports.deliver(work(console, interruption.token())));
}

}  // namespace runbench::cli
