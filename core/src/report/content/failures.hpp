// Describes the failures in a set of results.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/content/cases.hpp"
#include "report/document/document.hpp"

namespace runbench::reports {

struct FailureReport {
  /// The failure's file is relative to `root`.
  FailureReport(std::string what, Failure cause, const std::filesystem::path& root);

  std::string subject;  ///< A case's label, or "the set-up".
  Failure failure;      ///< Its file is absolute, or relative to the working directory.
  std::optional<std::string> case_id;
  std::string rerun;                    ///< The command that repeats the run, if there is one.
  std::filesystem::path run_directory;  ///< It is empty unless runbench ran the job.
  bool is_known = false;                ///< The case failed in the base too.

  /// Returns "FILE:LINE", or nothing if the failure has no log.
  std::string place() const;
  /// Returns the message, the hint, the place in the log and the command.
  Blocks details() const;
  /// Returns the details below the subject and the kind of failure.
  Section section() const;
};

/// Returns the failure of the case's worst run, if it has one.
std::optional<FailureReport> failure_of(const Results& results, const CaseResult& result,
                                        std::string subject);

/// Returns the set-up's failure and then those of the cases, including any that only the comparison
/// found. Known failures come last.
std::vector<FailureReport> failures_of(const Results& results, const Comparison* comparison);

/// Returns the failures of cases by the ids of those cases.
std::map<std::string, FailureReport> by_case(const std::vector<FailureReport>& failures);

/// A report shows an excerpt of the log for this many failures.
inline constexpr std::size_t kMostExcerpts = 100;

/// Returns a panel for each failure. The excerpts are keyed by `FailureReport::place`.
Section failures_section(const std::vector<FailureReport>& failures,
                         const std::map<std::string, LogExcerpt>& excerpts);

/// Counts the failures of each kind, apart from the known ones.
Paragraph failure_counts(const std::vector<FailureReport>& failures);

}  // namespace runbench::reports
