// Finds data of which a sweep's runs have read different versions. A file that one run has read,
// and that a later run reads with other contents and does not write, is an input, whoever changed
// it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "launch/code/code_record.hpp"
#include "launch/code/mentions.hpp"
#include "launch/code/read_watch.hpp"

namespace runbench::launch {

/// Times are those of `CodeWatch`, which counts its looks at the files.
class InputWatch {
 public:
  /// The record must outlive this object, which sets `RecordedFile::was_read` in it.
  InputWatch(CodeRecord& record, std::function<const Mentions&()> mentions);

  void add(const std::string& path);

  void run_started(bool is_alone);

  /// Call this before anything else reads the files. Returns whether the record has changed.
  bool take_reads();

  struct Run {
    std::size_t started = 0;
    std::size_t ended = 0;
    bool has_passed = false;
    bool follows_another = false;  ///< It is meant to read what that run has written.
  };
  /// Returns each input that has changed, with the time at which that was first seen.
  std::map<std::string, std::size_t> run_ended(const Run& run);

 private:
  struct History {
    bool is_input = false;  ///< A run has passed that read it and left it alone.
    std::optional<std::size_t> first_change;
    std::size_t last_change = 0;
    bool is_read = false;  ///< It was read since it last changed, and since the last run ended.

    /// Returns whether the run has read another version than an earlier run.
    bool is_mixed_by(const Run& run);
  };

  struct File : History {
    RecordedFile original;
    std::optional<FileStatus> status;
    /// Without a watch, this is its time of access when the latest run started.
    std::optional<std::int64_t> accessed;
  };

  /// The files of one directory and extension that the record lacks, because they are new or too
  /// many. They count as one file, which was read if a recorded file of their kind was.
  struct DataSet : History {
    std::int64_t newest = 0;  ///< The latest time of change, in nanoseconds since 1970.
    std::string sample;       ///< The file that has that time.
    bool is_output = false;
  };
  using Kind = std::pair<std::filesystem::path, std::filesystem::path>;

  bool note_read(const std::string& path);
  bool is_mixed(const std::string& path, File& file, const Run& run);
  bool is_mixed(const Kind& kind, DataSet& set, const Run& run);

  CodeRecord& record_;
  std::function<const Mentions&()> mentions_;
  std::map<std::string, File> files_;
  std::map<Kind, DataSet> sets_;
  std::set<std::filesystem::path> code_folders_;
  ReadWatch reads_;
  std::int64_t began_ = 0;
  int entries_left_ = 0;
};

/// Reads the clock that dates files, which advances every few milliseconds.
std::int64_t file_clock();

}  // namespace runbench::launch
