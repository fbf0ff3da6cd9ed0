#include "traces/ranks.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstring>

#include "compare/statistics/scatter.hpp"
#include "system/parallel.hpp"

namespace runbench::traces {
namespace {

namespace fs = std::filesystem;

Breakdown read_breakdown(const fs::path& file) {
  static const RE2 rank_in_name(R"((?i)rank[-_]?(\d{1,6}))");
  Breakdown breakdown = break_down(read_trace(file));
  breakdown.paths = {file};
  if (int rank = 0; !breakdown.rank && RE2::PartialMatch(file.stem().string(), rank_in_name, &rank))
    breakdown.rank = rank;
  return breakdown;
}

/// Traces that name no rank are numbered by their worker, which is the start of the file's name in
/// `WORKER.TIME.pt.trace.json`.
Ranks by_rank(std::vector<std::optional<Breakdown>> traces) {
  std::int64_t next_rank = 0;
  for (const auto& trace : traces) {
    if (trace && trace->rank) next_rank = std::max(next_rank, *trace->rank + 1);
  }
  Ranks ranks;
  std::map<std::string, std::int64_t> workers;
  for (std::optional<Breakdown>& trace : traces) {
    if (!trace) continue;
    const std::string name = fs::path(trace->paths.front()).filename();
    const std::string worker = name.substr(0, name.find('.'));
    if (!trace->rank && workers.try_emplace(worker, next_rank).second) ++next_rank;
    const std::int64_t rank = trace->rank ? *trace->rank : workers.at(worker);
    if (ranks.contains(rank)) {
      ranks.at(rank).append(*trace);
    } else {
      ranks.emplace(rank, *std::move(trace));
    }
  }
  return ranks;
}

std::vector<fs::path> trace_candidates(const fs::path& folder) {
  static const RE2 trace_name(R"((?i)^[^.].*\.json(\.(gz|xz|zst|bz2))?$)");
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file() && RE2::FullMatch(entry.path().filename().string(), trace_name))
      files.push_back(entry);
  }
  std::ranges::sort(files, [](const fs::path& a, const fs::path& b) {
    return ::strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return files;
}

}  // namespace

Ranks read_folder(const fs::path& folder) {
  const std::vector<fs::path> files = trace_candidates(folder);
  std::vector<std::optional<Breakdown>> traces(files.size());
  system::in_parallel(files.size(), [&](std::size_t i, system::StartLock& lock) {
    lock.release();
    try {
      traces[i] = read_breakdown(files[i]);
    } catch (const NotATrace&) {
      traces[i].reset();  // A job's other files, such as its configuration, may lie beside them.
    }
  });
  return by_rank(std::move(traces));
}

Ranks read_ranks(const fs::path& path) {
  Ranks ranks = fs::is_directory(path) ? read_folder(path) : by_rank({read_breakdown(path)});
  if (ranks.empty())
    throw NotATrace(fmt::format("the folder '{}' holds no profiler trace", path.string()),
                    "the name of a trace ends in .json or .json.gz; --profile records one");
  return ranks;
}

std::vector<double> step_times(const Breakdown& rank) {
  std::vector<double> times;
  for (const SplitStep& step : rank.steps) times.push_back(step.time);
  return times;
}

std::vector<double> step_times(const Breakdown& rank, StepCategory category) {
  std::vector<double> times;
  for (const SplitStep& step : rank.steps) times.push_back(step.split[category]);
  return times;
}

std::optional<std::int64_t> rank_waited_for(const Ranks& ranks) {
  using comparison::mean_of;
  constexpr double kLeastShareOfStep = 0.02;
  if (ranks.size() < 2) return std::nullopt;
  std::vector<std::pair<double, std::int64_t>> waits;
  for (const auto& [rank, own] : ranks)
    waits.emplace_back(mean_of(step_times(own, StepCategory::communication)), rank);
  std::ranges::sort(waits);
  const auto [least_wait, last_rank] = waits.front();
  const auto [usual_wait, usual_rank] = waits[waits.size() / 2];
  const Breakdown& last = ranks.at(last_rank);
  const Breakdown& usual = ranks.at(usual_rank);
  const double least_change = kLeastShareOfStep * mean_of(step_times(last));
  if (usual_wait - least_wait < least_change) return std::nullopt;

  // Waits scatter widely, so steady extra work on that rank is evidence too.
  const auto stands_out = [&](StepCategory category) {
    const std::vector<double> own = step_times(last, category);
    const std::vector<double> other = step_times(usual, category);
    return (category == StepCategory::communication ||
            mean_of(own) - mean_of(other) >= least_change) &&
           comparison::differs_beyond_scatter(own, other);
  };
  return std::ranges::any_of(kStepCategories, stands_out) ? std::optional(last_rank) : std::nullopt;
}

}  // namespace runbench::traces
