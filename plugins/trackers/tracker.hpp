#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "recording.hpp"

namespace runbench::trackers {

namespace fs = std::filesystem;

/// The files of one run.
struct Run {
  fs::path place;               ///< The folder or the file that stands for the run.
  std::vector<fs::path> files;  ///< In the order in which they were written.
  std::string name;             ///< It is empty if the tracker gives the run no lasting name.
  std::string key;              ///< Identifies the run in a file that holds several.
};

/// One file format.
struct Tracker {
  std::string_view name;
  /// Whether a file with this name is worth opening in the search of a directory.
  bool (*has_usual_name)(const fs::path& file);
  /// Whether the file has this format. `head` holds its first bytes.
  bool (*recognises)(const fs::path& file, std::string_view head);
  /// Returns the runs in the recognised files, which are sorted by path.
  std::vector<Run> (*runs_in)(const std::vector<fs::path>& files);
  void (*read)(const Run& run, Recording& recording);
};

extern const Tracker kTensorBoard;
extern const Tracker kWandb;
extern const Tracker kMlflowFiles;
extern const Tracker kMlflowDatabase;
extern const Tracker kTrainerState;
extern const Tracker kCsvLog;

}  // namespace runbench::trackers
