// Finds data of which a sweep's jobs have read different versions, where each job runs in a process
// of its own, as under Slurm. No process sees all the jobs, and they may overlap. So each job notes
// in its directory what it has read, and compares that with the notes of the others.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "formats/files.hpp"
#include "launch/code/mentions.hpp"

namespace runbench::launch {

/// What one job has read of a file, or of the files with one extension in a directory that it
/// lists.
struct DataRead {
  std::set<std::string> versions;  ///< For a directory, these are the names of its new files.
  bool is_left_alone = false;      ///< Nothing on the job's node wrote it while the job ran.
  /// It names a change that came between reads, and its node. Two jobs that see the same one cannot
  /// both have made it.
  std::string only_change;
};

class JobInputs {
 public:
  /// Starts to watch the files of these directories. The record must outlive this object.
  JobInputs(const CodeRecord& record, const std::set<std::filesystem::path>& folders);

  /// Call this before anything else reads the files.
  void stop();

  /// Returns the data that another job has read in another version. If there is none, the job's
  /// note stays for the jobs that end later.
  std::vector<std::string> compare_with_other_jobs(const store::RunDirectory& run,
                                                   const Mentions& mentions);

 private:
  /// What the processes of this node have done to a file or a directory.
  struct Uses {
    std::string order;  ///< It has `R` for each series of reads, and `W` for each of writes.
    int open = 0;

    void add(char use);
  };
  struct File {
    std::optional<FileStatus> at_start;
    std::filesystem::path target;  ///< The place of its events, which differs for a link.
  };
  using Notes = std::map<std::string, DataRead>;

  void add_files(const std::filesystem::path& folder, bool is_start);
  void take_events();
  void take_event(const std::filesystem::path& path, unsigned mask);
  std::string version_of(const std::string& path, const FileStatus& status, bool is_current) const;
  std::optional<DataRead> read_of(const std::string& path, const File& file);
  Notes own_notes(const Mentions& mentions);

  const CodeRecord& record_;
  std::set<std::filesystem::path> folders_;
  std::map<std::string, File> files_;
  std::set<std::filesystem::path> targets_;
  formats::Descriptor events_;
  std::map<int, std::filesystem::path> watched_;
  std::set<std::filesystem::path> unwatched_;
  std::map<std::filesystem::path, Uses> uses_;  ///< The path of a directory ends with a slash.
  std::jthread reader_;
};

}  // namespace runbench::launch
