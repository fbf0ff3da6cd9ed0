#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/plan.hpp"
#include "runbench/plugin/results.hpp"
#include "system/job_exit.hpp"

namespace runbench::store {

/// The files of one try of a run, or of the set-up.
class RunDirectory {
 public:
  RunDirectory(std::filesystem::path root, std::string relative)
      : root_(std::move(root)), relative_(std::move(relative)) {}

  const std::filesystem::path& root() const { return root_; }
  const std::string& relative() const { return relative_; }
  std::filesystem::path path() const { return root_ / relative_; }
  bool exists() const { return std::filesystem::exists(path()); }

  /// What a plan calls the run's directory. It is apart, so no file of the job's meets one of ours.
  static constexpr const char* kOutput = "output";
  std::filesystem::path output() const { return path() / kOutput; }

  /// Relative to the result directory.
  std::string log_name(const Command& command) const {
    return relative_ + '/' + command.name + ".log";
  }
  std::filesystem::path log(const Command& command) const { return root_ / log_name(command); }
  std::filesystem::path exit_file(const Command& command) const {
    return path() / (command.name + ".exit.json");
  }

  std::filesystem::path telemetry(const std::string& tool) const {
    return path() / (tool + ".samples");
  }
  std::filesystem::path sampler_exit_file() const { return path() / "samples.exit"; }

  /// Creates the directory with the plan, its script and its helper files.
  void create(const Plan& plan, const std::string& script, bool packed) const;
  bool was_packed() const;
  Plan plan() const;
  /// Whether it was created with the same commands, files and reading.
  bool was_planned_as(const Plan& plan) const;

  void store(const RunResult& result) const;
  /// Nothing if the run has not ended. Throws if the file is damaged.
  std::optional<RunResult> stored() const;

  /// How the plan's commands ended, up to the first that failed. One that left no record, as when
  /// the machine went down, counts as cancelled.
  std::vector<system::JobExit> exits(const Plan& plan) const;

  /// Whether the device sampler ended before it was told to.
  bool sampler_died() const;

  /// Whether a supervisor still holds one of the logs.
  bool is_in_use(const Plan& plan) const;

 private:
  std::filesystem::path root_;
  std::string relative_;
};

}  // namespace runbench::store
