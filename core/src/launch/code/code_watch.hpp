#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launch/code/code_changes.hpp"
#include "launch/code/input_watch.hpp"
#include "launch/code/job_inputs.hpp"
#include "launch/code/mentions.hpp"

namespace runbench::launch {

/// Notices when the code is edited while a sweep runs. After each run it looks at the size and the
/// times of the recorded files, and reads only the files where those have changed.
///
/// The system does not tell who wrote a file, and a job may generate code of its own. A change is
/// therefore an edit only in a file that is known to be an input. That is a source file (see
/// `RecordedFile::is_source`), a module that is only imported, or a file that some run has passed
/// without writing.
class CodeWatch {
 public:
  using Slot = store::ResultDirectory::Slot;

  /// Takes the recorded files as they are now for the sweep's code. The arguments must outlive it.
  CodeWatch(const store::ResultDirectory& directory, const system::Environment& environment);

  /// Makes sure that a file that is saved from now on has a later time than the last job's end, and
  /// so cannot pass for that job's output. Writing the reports has nearly always taken that long.
  ~CodeWatch();

  void run_started(Slot slot);

  /// Returns false if the code has been edited, or cannot be checked. In that case it makes
  /// `result` and the stored result of every run that may have used the edited code incomplete.
  bool run_ended(Slot slot, RunResult& result);

  /// These two are for a process that runs only one job. The second returns the edits since this
  /// object was made, and changes no result.
  void job_started();
  std::vector<std::string> find_edits(const Plan& plan, const store::RunDirectory& run,
                                      bool has_passed);

  /// The edits that were found, as for `list_changes`.
  const std::vector<std::string>& changes() const { return changes_; }

  /// Returns whether the first run may itself have made the changes, as when it brings a build or a
  /// cache up to date.
  bool may_be_first_runs_output() const { return may_be_first_runs_output_; }

 private:
  /// A time is the number of times that the files had been looked at.
  struct File {
    RecordedFile original;
    std::optional<FileStatus> status;
    bool is_input = false;
    std::size_t written_at = 0;
    std::optional<std::size_t> differs_since;
  };

  /// A file that is not code, and may turn out to be an output.
  struct Data {
    RecordedFile original;
    std::optional<FileStatus> status;
    const PlannedCase* writer = nullptr;  ///< The case whose latest run wrote it.
    int writes = 0;
    /// The case during whose run it may have been edited, and the time at which that was seen.
    const PlannedCase* first_writer = nullptr;
    std::size_t first_written_at = 0;
  };

  void look();
  const Mentions& mentions();
  void note_mixed_inputs(Slot slot, const RunResult& result);
  void note_data(Slot slot, RunResult& result);
  void note_first_write(const std::string& path, Data& file, Slot slot, RunResult& result);
  void note_edit(const std::string& path, std::size_t since);
  void note_outputs(Slot slot, const RunResult& result);
  void note_inputs(Slot slot);
  bool is_used(const std::string& path, const File& file);
  bool appears_in_other_files(const std::string& name, const std::string& path) const;
  std::vector<std::string> edited_files() const;
  std::vector<std::string> changed_packages();
  void check_other_sites(Slot slot, const RunResult& result);
  void find_changes();
  std::vector<Slot> passed_runs() const;
  void reject(RunResult& result) const;

  const store::ResultDirectory& directory_;
  const system::Environment& environment_;
  CodeRecord record_;
  std::map<std::string, File> files_;
  std::map<std::string, Data> data_;
  std::map<std::string, std::optional<FileStatus>>
      data_now_;  ///< The files that a run has changed.
  std::optional<Mentions> mentions_;
  InputWatch inputs_;
  std::optional<JobInputs> job_inputs_;
  bool has_new_reads_ = false;  ///< The stored record lacks them.
  bool watches_data_ = true;
  std::multiset<const PlannedCase*> running_;
  std::set<const PlannedCase*> passed_;
  std::map<std::string, std::filesystem::file_time_type> package_directories_;
  std::size_t looks_ = 0;
  std::map<std::pair<const PlannedCase*, int>, std::size_t> started_at_;
  std::multimap<std::size_t, std::string> ended_at_;  ///< The directories of the finished runs.
  std::vector<std::string> changes_;
  std::optional<Failure> cause_;  ///< Why no further run can count.
  bool may_be_first_runs_output_ = false;
  std::int64_t last_run_ended_ = 0;
};

}  // namespace runbench::launch
