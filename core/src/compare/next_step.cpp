#include "compare/next_step.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "formats/files.hpp"
#include "formats/shell.hpp"
#include "measure/outcome.hpp"
#include "store/stored_document.hpp"

namespace runbench::comparison {
namespace {

constexpr const char* kUnknownSuite = "SUITE";
constexpr std::size_t kShortName = 12;

/// The names by which a command refers to what was compared.
struct Subjects {
  std::string base;
  std::string candidate;
  std::string suite;
  std::string base_commit;  ///< Both commits are empty unless they differ.
  std::string commit;
};

std::string clean_commit(const Results& results) {
  const Value& git = results.provenance["git"];
  if (!git["commit"].is_scalar() || git["dirty"] == Value(true)) return {};
  return git["commit"].text().substr(0, kShortName);
}

Subjects subjects_of(const Results& base, const Results& candidate, const std::string& base_name) {
  const std::filesystem::path suite = store::suite_file(candidate.directory);
  const bool has_directory = !candidate.directory.empty();
  Subjects subjects{
      base.directory.empty() ? base_name : display_path(base.directory),
      has_directory ? display_path(candidate.directory) : "NEW",
      has_directory && std::filesystem::exists(suite) ? display_path(suite) : kUnknownSuite};
  const std::string before = clean_commit(base);
  const std::string after = clean_commit(candidate);
  if (before.empty() || after.empty() || before == after) return subjects;
  subjects.base_commit = before;
  subjects.commit = after;
  return subjects;
}

bool has_run_that(const Results& results, bool (*holds)(const RunResult&)) {
  return std::ranges::any_of(results.cases, [&](const CaseResult& result) {
    return std::ranges::any_of(result.runs, holds);
  });
}

NextStep step_to_complete(const Comparison& comparison, const Subjects& subjects) {
  const Results& candidate = *comparison.candidate;
  if (!candidate.directory.empty() && candidate.origin.empty()) {
    if (has_run_that(candidate, measure::is_undone))
      return next_step("to do the runs that are left", {"resume", subjects.candidate});
    if (has_run_that(candidate, [](const RunResult& run) { return run.status == Status::failed; }))
      return next_step("to try the failed runs again",
                       {"resume", subjects.candidate, "--retry-failed"});
  }
  return next_step("to see what the new side holds", {"parse", subjects.candidate});
}

/// Runs from different days differ by more than their noise, so this suggests interleaved runs if
/// both commits are known.
NextStep step_to_confirm(const Comparison& comparison, const Subjects& subjects) {
  const bool is_worse = comparison.verdict == Outcome::regression;
  if (!subjects.commit.empty()) {
    return next_step(
        is_worse ? "to confirm it and find the commit" : "to settle it by interleaved runs",
        {is_worse ? "bisect" : "ab", subjects.suite, subjects.base_commit, subjects.commit});
  }
  // Bare logs and other tools' files come from no suite that could be run again.
  if (subjects.suite == kUnknownSuite && comparison.candidate->provenance["runbench"].is_null()) {
    return next_step("to see the two sides in charts",
                     {"compare", subjects.base, subjects.candidate, "-o", "comparison.html"});
  }
  if (rests_on_single_runs(comparison)) {
    return next_step("to confirm it by more runs of the suspects",
                     {"run", subjects.suite, "--baseline", subjects.base});
  }
  constexpr int kFewRuns = 5;
  const std::string runs = std::to_string(runs_to_advise(comparison, kFewRuns, kMostPracticalRuns));
  const bool can_settle = !is_worse && runs_to_advise(comparison, 0, kMostPracticalRuns) > 0;
  return next_step(can_settle ? "to settle it, given as many runs of the base"
                              : "to see whether it happens again",
                   {"run", subjects.suite, "--repeat", runs, "--baseline", subjects.base});
}

/// Returns the case and the metric with the largest regression, or nulls if none is `worse`.
std::pair<const CaseComparison*, const MetricChange*> worst_change(const Comparison& comparison) {
  const auto size = [](const MetricChange& change) { return std::abs(change.change.value_or(0)); };
  std::pair<const CaseComparison*, const MetricChange*> worst;
  for (const CaseComparison& judged : comparison.cases) {
    for (const auto& [name, change] : judged.metrics) {
      if (change.verdict == Verdict::worse &&
          (worst.second == nullptr || size(change) > size(*worst.second)))
        worst = {&judged, &change};
    }
  }
  return worst;
}

/// A regression in the code leads to a search between its two commits. Any other can only be
/// repaired or accepted.
NextStep step_after_night(const Comparison& comparison, const Subjects& subjects,
                          const std::string& history) {
  const auto [judged, change] = worst_change(comparison);
  if (change == nullptr)
    return next_step("to see the trends", {"history", "show", "--db", history});
  const Onset since = change->since.value_or(Onset());
  if (change->finding == Finding::environment || since.slow_nights > 0 ||
      since.good_commit.empty() || since.commit.empty() || since.good_commit == since.commit)
    return next_step("to accept the new level, if it is intended",
                     {"history", "accept", "--db", history});
  std::vector<std::string> words{"bisect", subjects.suite, since.good_commit.substr(0, kShortName),
                                 since.commit.substr(0, kShortName)};
  for (const auto& [name, value] : judged->params.map()) {
    if (comparison.cases.size() > 1 && value.is_scalar())
      words.insert(words.end(), {"--only", name + '=' + value.text()});
  }
  return next_step("to find the commit behind the largest regression", words);
}

}  // namespace

NextStep next_command(std::string purpose, std::vector<std::string> argv) {
  std::string command;
  for (const std::string& word : argv)
    command += (command.empty() ? "" : " ") + formats::shell_quote(word);
  return {std::move(purpose), std::move(command), std::move(argv)};
}

NextStep next_step(std::string purpose, std::vector<std::string> arguments) {
  arguments.emplace(arguments.begin(), "runbench");
  return next_command(std::move(purpose), std::move(arguments));
}

std::string display_path(const std::string& path) {
  std::error_code ignored;
  const auto relative =
      std::filesystem::path(path).lexically_relative(std::filesystem::current_path(ignored));
  return relative == "." || formats::stays_inside(relative) ? relative.string() : path;
}

bool rests_on_single_runs(const Comparison& comparison) {
  bool any = false;
  for (const CaseComparison& judged : comparison.cases) {
    for (const auto& [name, change] : judged.metrics) {
      if (change.verdict != Verdict::worse) continue;
      if (change.finding != Finding::suspect || change.noise) return false;
      any = true;
    }
  }
  return any && !comparison.history_entries;
}

int runs_to_advise(const Comparison& comparison, int least, int most) {
  std::vector<int> counts;
  for (const CaseComparison& judged : comparison.cases) {
    for (const auto& [name, change] : judged.metrics) {
      if (judged.verdict == Verdict::unsure && change.runs_to_settle &&
          *change.runs_to_settle <= most)
        counts.push_back(*change.runs_to_settle);
    }
  }
  std::ranges::sort(counts);
  return counts.empty() ? least : std::max(least, counts[counts.size() * 3 / 4]);
}

NextStep step_after(const Comparison& comparison, const std::string& base_name) {
  const Subjects subjects = subjects_of(*comparison.base, *comparison.candidate, base_name);
  if (comparison.verdict == Outcome::incomplete) return step_to_complete(comparison, subjects);
  if (comparison.history_entries) return step_after_night(comparison, subjects, base_name);
  if (comparison.verdict != Outcome::pass) return step_to_confirm(comparison, subjects);
  return next_step("to make these results the baseline",
                   {"baseline", subjects.candidate, "-o", "baseline.json"});
}

}  // namespace runbench::comparison
