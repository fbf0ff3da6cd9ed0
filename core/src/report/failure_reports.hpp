// What went wrong in a set of results, in the terms that every format shows.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "report/overview.hpp"
#include "report/parameters.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::reports {

struct FailureReport {
  std::string subject;  ///< A case's label, or "the set-up".
  Failure failure;      ///< Its file is a whole path, or relative to the working directory.
  std::string again;    ///< The command that repeats the run; empty if there is none.
  std::string case_id;
  std::filesystem::path run_directory;  ///< Empty unless runbench ran the job.

  /// "SUBJECT: KIND".
  std::string title() const;
};

/// That of the case's worst run, if it has a failure.
std::optional<FailureReport> failure_report_of(const Results& results, const CaseResult& result,
                                               std::string subject);

/// Those on the new side of a comparison, which must outlive it.
class ComparedFailures {
 public:
  explicit ComparedFailures(const Comparison& comparison)
      : side_(comparison.candidate.get()), cases_(side_) {}

  std::optional<FailureReport> of(const CaseComparison& judged, std::string subject) const;

 private:
  const Results* side_;
  CaseIndex cases_;
};

std::optional<FailureReport> setup_failure_report(const Results& results);

/// The set-up's, then each case's.
std::vector<FailureReport> troubles(const Results& results, const Parameters& parameters);

/// Those of the new side, less the failures that the base had too.
std::vector<FailureReport> new_failures(const Comparison& comparison, const Parameters& parameters);

/// Its message, hint, log and command as plain lines.
std::string failure_details(const FailureReport& trouble, std::size_t indent);

/// Each distinct warning once, behind the case that drew it or the number of them.
std::vector<std::string> run_warnings(const Results& results, const Parameters& parameters);
/// The same for the reasons why runs were skipped, or are still pending.
std::vector<std::string> skip_reasons(const Results& results, const Parameters& parameters);

/// The command that finishes the sweep; empty if nothing is left, or it is not runbench's own.
std::string resume_command(const Results& results);

}  // namespace runbench::reports
