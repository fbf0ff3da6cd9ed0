#include "launch/progress_feed.hpp"

#include <fmt/format.h>

#include <deque>

namespace runbench::launch {
namespace {

/// Reading a log takes at most one part in this many of the time, so that the job is not disturbed.
constexpr int kPartOfTheTime = 200;

/// The most lines in one update. No terminal keeps up with more, and they would pile up in memory.
constexpr std::size_t kMostLines = 2000;

}  // namespace

std::chrono::milliseconds ProgressFeed::interval() const {
  return std::chrono::milliseconds(context_.policy.follow ? 100 : 500);
}

void ProgressFeed::update() {
  if (const Clock::time_point start = Clock::now(); start >= next_reading_) {
    reader_.catch_up();
    progress_.step = reader_.log().latest_step();
    progress_.latest = reader_.log().latest_values();
    next_reading_ = start + std::min<Clock::duration>((Clock::now() - start) * kPartOfTheTime,
                                                      std::chrono::seconds(30));
  }
  take_output(false);
  context_.observer.run_progressed(label_, progress_);
}

void ProgressFeed::finish() {
  take_output(true);
  if (!progress_.output.empty()) context_.observer.run_progressed(label_, progress_);
}

void ProgressFeed::take_output(bool has_ended) {
  progress_.output.clear();
  if (!context_.policy.follow || !std::filesystem::exists(log_)) return;
  if (!output_) output_.emplace(log_);

  std::deque<std::string> kept;
  std::size_t dropped = 0;
  std::uint64_t last_number = 0;
  const auto keep = [&](loader::Lines lines) {
    for (const runbench_line& line : lines) {
      const bool is_redrawn = std::exchange(last_number, line.number) == line.number;
      if (is_redrawn) kept.pop_back();
      kept.emplace_back(line.text.data, line.text.size);
      if (kept.size() <= kMostLines) continue;
      kept.pop_front();
      ++dropped;
    }
  };
  for (auto bytes = output_->read(); !bytes.empty(); bytes = output_->read())
    keep(splitter_.feed(bytes));
  if (has_ended) keep(splitter_.finish(true));
  if (dropped > 0)
    kept.push_front(fmt::format("[{} lines are only in {}]", dropped, log_.string()));
  for (const std::string& line : kept) progress_.output.push_back(context_.secrets.redacted(line));
}

}  // namespace runbench::launch
