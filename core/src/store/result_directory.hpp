#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "loader/catalog.hpp"
#include "runbench/plugin/results.hpp"
#include "store/run_directory.hpp"
#include "suite/sweep.hpp"

namespace runbench::store {

/// This takes the place of the repeat for a case's profiled run, which no result includes.
constexpr int kProfiledRun = 0;

/// A sweep and its runs on disk. docs/reference/results.md describes the layout.
class ResultDirectory {
 public:
  /// Stores the sweep, and the results that it is to be judged against. Where the directory holds
  /// an earlier sweep, its runs count for this one unless their plans have changed.
  static ResultDirectory create(const std::filesystem::path& root, suite::Sweep sweep,
                                const std::optional<Results>& baseline);
  static ResultDirectory open(const std::filesystem::path& root);
  static bool is_one(const std::filesystem::path& root);

  const std::filesystem::path& root() const { return root_; }
  const suite::Sweep& sweep() const { return sweep_; }
  int repeats() const { return sweep_.config.policy.repeat; }

  /// Loads the plugins whose parsers the plans name.
  void load_parsers(loader::Catalog& catalog) const;
  /// A sweep that finds its own metrics plans a column for each that it may find. This removes
  /// those that no run has.
  void drop_columns_not_found(Results& results) const;

  /// Names a run, or the set-up if it has no case. Each try has a numbered directory.
  struct Slot {
    const PlannedCase* point = nullptr;
    int repeat = 1;
  };
  std::optional<RunDirectory> last_try(Slot slot) const;
  RunDirectory next_try(Slot slot) const;

  /// Stores the provenance of each session, since a resumed sweep may be on another machine or
  /// commit.
  void add_provenance(const Value& provenance) const;
  /// Returns the provenance of the first session, or null.
  Value provenance() const;

  /// This file records the code that the runs used.
  std::filesystem::path code_file() const { return root_ / "code.json"; }
  /// Makes every run so far count as not done, also those of cases that the sweep no longer has.
  /// Their files stay, and the next provenance becomes the first.
  void supersede_all_runs() const;
  void supersede_set_up() const;

  std::optional<Results> baseline() const;

  using Reader = std::function<RunResult(const RunDirectory&, const Plan&)>;
  /// Returns the whole sweep's results. `read` gives the result of each run's last try.
  Results results(const Reader& read) const;
  /// Returns the stored results. A missing or damaged result counts as an interrupted run.
  Results stored_runs() const;
  /// Returns the stored results and the stored comparison.
  Results stored_results() const;
  /// Returns the stored runs of one case, and their means.
  CaseResult stored_case(const PlannedCase& point) const;
  void store_summary(const Results& results) const;

 private:
  ResultDirectory(std::filesystem::path root, suite::Sweep sweep);
  /// These take the relative path of a run's first try.
  RunDirectory try_at(const std::string& first, int number) const;
  int count_tries(const std::string& first) const;
  void supersede(const std::string& first) const;
  std::vector<RunResult> runs_of(const PlannedCase& point, const Reader& read) const;
  void supersede_changed_runs() const;

  std::filesystem::path root_;
  suite::Sweep sweep_;
};

/// The key under which a provenance records the suite and the files that git does not track.
constexpr const char* kInputs = "inputs";

/// Returns null if the file is missing or damaged.
Value read_provenance(const std::filesystem::path& file);

/// Returns the differences apart from the start time and the inputs, or none if either side is
/// unknown.
std::vector<Difference> provenance_differences(const Value& before, const Value& after);

/// Returns the results of a sweep that has not begun.
Results pending_results(const suite::Sweep& sweep);

/// Returns a case's id if that is a safe and short file name, or else a part of it and a hash.
std::string directory_name(const std::string& case_id);

/// Returns the results without credentials. All results pass through here when they are read, so no
/// report, baseline or history can hold one. It also looks for the values of those that the current
/// environment and `suite` hold, since a job may have printed one with nothing to mark it.
Results redacted(Results results, const Value& suite = {});

}  // namespace runbench::store
