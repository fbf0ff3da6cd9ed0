#include "launch/code/read_watch.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <cstdint>

namespace runbench::launch {
namespace {

constexpr std::uint32_t kReadEvents = IN_ACCESS | IN_CLOSE_NOWRITE;

/// All programs of a user share a limit, which is 8,192 before Linux 5.11.
constexpr std::size_t kMostWatches = 4000;

}  // namespace

bool ReadWatch::add(const std::string& path) {
  if (watched_.contains(path)) return true;
  if (watched_.size() >= kMostWatches) return false;
  if (!events_) events_ = formats::Descriptor(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  const int watch =
      ::inotify_add_watch(events_.get(), path.c_str(), kReadEvents | IN_MODIFY | IN_ONESHOT);
  if (watch < 0) return false;
  paths_.emplace(watch, path);
  watched_.insert(path);
  return true;
}

std::set<std::string> ReadWatch::take_reads() {
  std::set<std::string> reads;
  // The event of a file has no name after it.
  for (inotify_event event{}; events_ && ::read(events_.get(), &event, sizeof event) > 0;) {
    while (auto entry = paths_.extract(event.wd)) {
      watched_.erase(entry.mapped());
      if ((event.mask & kReadEvents) != 0) reads.insert(std::move(entry.mapped()));
    }
  }
  return reads;
}

}  // namespace runbench::launch
