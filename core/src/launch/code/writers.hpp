// The system does not record who wrote a file, so runbench infers it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "store/result_directory.hpp"

namespace runbench::launch {

/// Returns when a file or a directory was last modified, in nanoseconds since 1970.
std::optional<std::int64_t> time_of(const std::filesystem::path& path);

/// Tells when a result directory's jobs ran, from the times of their files. Those times outlast a
/// killed runbench, and on a network file system they come from the same clock as the jobs' outputs
/// do. The jobs of a search's other variants count too, and so do those that confirm a result.
class JobTimes {
 public:
  explicit JobTimes(std::filesystem::path root) : root_(std::move(root)) {}

  bool include(std::int64_t time);

 private:
  struct Span {
    std::int64_t start = 0;
    std::int64_t end = 0;
  };

  void read_spans();
  void add_span(const store::RunDirectory& run);

  std::filesystem::path root_;
  bool has_read_ = false;
  std::vector<Span> spans_;
};

/// Returns the files that runbench's process group has open for writing, such as `FILE` in
/// `runbench >FILE` and in `runbench | tee FILE`.
std::set<std::string> files_written_by_pipeline();

}  // namespace runbench::launch
