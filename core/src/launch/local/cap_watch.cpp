#include "launch/local/cap_watch.hpp"

#include <algorithm>

#include "store/stored_document.hpp"
#include "system/probe_names.hpp"

namespace runbench::launch {
namespace {

/// If no later step comes, the job gets this many seconds to print the rest of its last step.
constexpr double kRestOfStepSeconds = 2;
/// A job that the probe has told to exit gets this many seconds to do so.
constexpr double kExitSeconds = 10;

}  // namespace

/// The time of the last step becomes the run's wall time, so it must be seen promptly.
std::chrono::milliseconds CapWatch::interval() const {
  constexpr double kShareOfElapsed = 0.002;
  return std::chrono::milliseconds(
      static_cast<int>(std::clamp(elapsed() * kShareOfElapsed * 1000, 5.0, 500.0)));
}

std::optional<CapWatch::ReachedCap> CapWatch::look(bool has_ended) {
  if (job_.first_node != nullptr) {
    // The first node records no cap if its job exits by itself. This node may then lose its peer.
    if (has_ended && std::filesystem::exists(store::probe_directory(*job_.first_node) /
                                             system::kProbeCappedMarker))
      return ReachedCap{{.by_probe = true}, true};
    const auto cap = store::recorded_cap(*job_.first_node);
    return cap ? std::optional(ReachedCap{{.by_probe = cap->by_probe}, true}) : std::nullopt;
  }
  const double before = elapsed();
  std::optional<ReachedCap> cap = job_.reader.trainer().find_cap(has_ended);
  if (!cap) {
    short_of_cap_at_ = before;
    reached_at_.reset();
  } else if (!reached_at_) {
    reached_at_ = elapsed();
  }
  return cap;
}

void CapWatch::record(const ReachedCap& cap) {
  recorded_ = cap.record;
  if (cap.is_in_log && reached_at_) recorded_->delay = *reached_at_ - short_of_cap_at_;
  store::record_cap(job_.directory, *recorded_);
}

bool CapWatch::should_end() {
  const std::optional<ReachedCap> cap = recorded_ ? std::nullopt : look(false);
  if (!cap) return false;
  const double patience = cap->record.by_probe ? kExitSeconds : kRestOfStepSeconds;
  if (!cap->is_passed && elapsed() - reached_at_.value_or(0) < patience) return false;
  record(*cap);
  return true;
}

bool CapWatch::finish() {
  system::JobExit exit = job_.directory.exit_of(Command());
  if (!recorded_) {
    const std::optional<ReachedCap> cap = look(true);
    if (!cap) return false;
    const bool needs_record = job_.first_node != nullptr ? cap->record.by_probe : cap->is_passed;
    if (exit.succeeded() && !needs_record) return false;
    record(*cap);
  }
  if (recorded_->delay) exit.wall_seconds = std::min(exit.wall_seconds, reached_at_.value_or(0));
  exit.ending = system::Ending::by_itself;
  exit.code = exit.signal = exit.strays = exit.killed = 0;
  store::write_document(job_.directory.exit_file(Command()), exit);
  return true;
}

}  // namespace runbench::launch
