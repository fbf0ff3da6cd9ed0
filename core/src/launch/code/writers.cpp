#include "launch/code/writers.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

#include "store/directory_lock.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;

std::optional<std::int64_t> time_of(const fs::path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

bool JobTimes::include(std::int64_t time) {
  if (!std::exchange(has_read_, true)) read_spans();
  return std::ranges::any_of(
      spans_, [&](const Span& span) { return span.start <= time && time <= span.end; });
}

void JobTimes::read_spans() {
  const fs::path parent = root_.parent_path();
  const bool is_variant =
      fs::exists(parent / store::kAbFile) || fs::exists(parent.parent_path() / store::kBisectFile);
  std::error_code ignored;
  std::set<fs::path> roots{root_};
  roots.insert(fs::directory_iterator(is_variant ? parent : root_ / store::kConfirmFolder, ignored),
               {});
  for (const fs::path& root : roots) {
    for (const fs::path& tries : fs::directory_iterator(root / "runs", ignored)) {
      for (const fs::path& run : fs::directory_iterator(tries, ignored))
        add_span({tries, run.filename()});
    }
  }
}

/// A Slurm job starts when its node records its provenance.
void JobTimes::add_span(const store::RunDirectory& run) {
  const bool is_slurm_job = fs::exists(run.ticket_file());
  const auto start = time_of(is_slurm_job ? run.provenance_file() : run.path() / "plan.json");
  if (!start) return;
  Span span{*start, *start};
  for (const fs::path& file : fs::directory_iterator(run.path())) {
    if (file.extension() == ".log" || file.native().ends_with(".exit.json"))
      span.end = std::max(span.end, time_of(file).value_or(0));
  }
  if (!run.has_result() && !fs::exists(run.exit_file({})) && (is_slurm_job || run.is_in_use()))
    span.end = std::numeric_limits<std::int64_t>::max();
  spans_.push_back(span);
}

std::set<std::string> files_written_by_pipeline() {
  std::set<std::string> files;
  std::error_code gone;
  for (fs::directory_iterator process("/proc", gone); process != fs::end(process);
       process.increment(gone)) {
    const auto pid =
        static_cast<pid_t>(std::strtol(process->path().filename().c_str(), nullptr, 10));
    if (pid == 0 || ::getpgid(pid) != ::getpgrp()) continue;
    for (fs::directory_iterator link(process->path() / "fd", gone); link != fs::end(link);
         link.increment(gone)) {
      if ((link->symlink_status(gone).permissions() & fs::perms::owner_write) != fs::perms::none)
        files.insert(fs::read_symlink(*link, gone));
    }
  }
  return files;
}

}  // namespace runbench::launch
