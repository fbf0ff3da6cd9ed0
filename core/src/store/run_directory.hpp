#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/plan.hpp"
#include "runbench/plugin/results.hpp"
#include "system/job_exit.hpp"
#include "system/secrets.hpp"

namespace runbench::store {

/// The files of one attempt at a run, or at the set-up.
class RunDirectory {
 public:
  /// `relative` may start with an alias from `alias_of`.
  RunDirectory(std::filesystem::path root, std::string relative);

  const std::filesystem::path& root() const { return root_; }
  const std::string& relative() const { return relative_; }
  std::filesystem::path path() const { return path_; }
  bool exists() const { return std::filesystem::exists(path()); }

  /// The name of a profiled run, where other runs have their number.
  static constexpr const char* kProfiled = "profile";
  bool is_profiled() const;
  /// Returns the number of the run, or 0 for a profiled run or a set-up.
  int repeat() const;

  /// The folder that `Word::run_dir` stands for. It keeps the job's files apart from runbench's.
  static constexpr const char* kOutput = "output";
  std::filesystem::path output() const { return path() / kOutput; }

  /// Returns the log's path relative to the result directory.
  std::string log_name(const Command& command) const {
    return relative_ + '/' + command.name + ".log";
  }
  std::filesystem::path log(const Command& command) const {
    return path_ / (command.name + ".log");
  }
  std::filesystem::path exit_file(const Command& command) const {
    return path() / (command.name + ".exit.json");
  }

  std::filesystem::path telemetry(const std::string& tool) const {
    return path() / (tool + ".samples");
  }
  std::filesystem::path sampler_exit_file() const { return path() / "samples.exit"; }

  /// This file describes the Slurm job, once the run has been submitted.
  std::filesystem::path ticket_file() const { return path() / "job.json"; }
  /// This file describes the Slurm node on which the run took place.
  std::filesystem::path provenance_file() const { return path() / "provenance.json"; }

  /// Returns the directory of a node's logs. The first node uses the run's own directory.
  RunDirectory node(int rank) const;
  /// Returns the directories of the nodes from rank 1 on.
  std::vector<RunDirectory> other_nodes() const;

  /// Creates the directory with the plan, its script and its helper files.
  void create(const Plan& plan, const std::string& script, bool packed) const;
  void replace_script(const std::string& script) const;
  bool was_packed() const;
  Plan plan() const;
  /// Returns whether the run was created with the same commands, files and reading.
  bool was_planned_as(const Plan& plan) const;

  void store(const RunResult& result) const;
  bool has_result() const;
  /// Returns nothing if the run has not ended. Throws if the file is damaged.
  std::optional<RunResult> stored() const;

  /// Records an external cause of failure that the logs cannot show, such as a host that is down or
  /// Slurm's time limit. Only the first cause is kept.
  void record_cause(const Failure& cause) const;
  std::optional<Failure> cause() const;

  /// Creates the directory of a run that is skipped.
  void create_skipped(const Plan& plan, const std::string& reason) const;
  std::optional<std::string> skip_reason() const;

  void mark_hosts_ready() const;
  bool hosts_were_ready() const;

  /// A command that left no record, as when the machine went down, counts as cancelled.
  system::JobExit exit_of(const Command& command) const;
  /// Returns the exit records of the plan's commands, up to the first that failed.
  std::vector<system::JobExit> exits(const Plan& plan) const;

  /// Returns whether a command left a process that not even SIGKILL ended, or `left_container`.
  bool left_survivors(const Plan& plan) const;
  /// Returns whether a command was ended, but its processes in a container were not.
  bool left_container(const Plan& plan) const;

  /// Returns whether the device sampler ended before it was told to.
  bool sampler_died() const;

  /// Returns whether a supervisor still holds one of the logs.
  bool is_in_use() const;
  /// Waits until no supervisor holds a log, and ends the processes that killed supervisors have
  /// left on this machine. Returns whether none is left.
  bool end_orphans(double grace) const;

 private:
  std::filesystem::path root_;
  std::string relative_;
  std::filesystem::path path_;
};

/// Returns a name for a case's directory, `runs/NAME`, that does not show NAME. It is for a
/// directory that is named after a credential.
std::string alias_of(const std::filesystem::path& root, const std::string& case_directory);

/// Returns `known` and the credentials that the plan's commands hold.
system::Secrets secrets_in(const Plan& plan, const system::Secrets& known = {});

/// Returns the file, or its compressed copy such as `FILE.gz` if only that exists.
std::filesystem::path as_kept(const std::filesystem::path& file);

}  // namespace runbench::store
