#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runbench/plugin/abi.h"
#include "runbench/plugin/description.hpp"
#include "runbench/plugin/failure.hpp"

namespace runbench::detail {

/// A parser's output other than a sample.
struct Event {
  enum class Kind {
    name,
    metric,
    failure,
    warning,
    attempt,
    complete,
    cut_short,
    fact,
    unreadable,
    count_back,
    discard,
    reopen
  };

  Kind kind = Kind::warning;
  std::int64_t line = 0;
  std::size_t position = 0;  ///< How many samples of the batch came before it.
  std::string text;          ///< A message, or the name that the next metric index stands for.
  std::string hint;
  std::string value;
  std::optional<FailureKind> failure;
  std::optional<Metric> metric;
};

/// The output of a parser that the host has not received yet.
struct Batch {
  static constexpr std::size_t kCapacity = 4096;

  std::vector<runbench_sample> samples;
  std::vector<double> times;  ///< One for each sample.
  std::vector<Event> events;
  std::uint64_t line = 0;
  std::function<void()> flush;  ///< Sends the contents to the host, and empties the batch.

  Event& add(Event::Kind kind, std::string text = {}) {
    Event& event = events.emplace_back();
    event.kind = kind;
    event.line = static_cast<std::int64_t>(line);
    event.position = samples.size();
    event.text = std::move(text);
    return event;
  }

  /// Returns the metric's index, and announces the name to the host on its first use. A log's
  /// records list their fields in the same order, so it first tries the name that followed last
  /// time.
  std::uint32_t index_of(std::string_view name) {
    if (names_.empty() || names_[names_[latest_].next].text != name) link_to(name);
    return latest_ = names_[latest_].next;
  }

 private:
  struct Name {
    std::string text;
    std::uint32_t next = 0;
  };

  [[gnu::noinline]] void link_to(std::string_view name) {
    auto found = indices_.find(name);
    if (found == indices_.end()) {
      found = indices_.emplace(name, static_cast<std::uint32_t>(names_.size())).first;
      names_.push_back({found->first});
      add(Event::Kind::name, found->first);
    }
    names_[latest_].next = found->second;
  }

  std::vector<Name> names_;
  std::map<std::string, std::uint32_t, std::less<>> indices_;
  std::uint32_t latest_ = 0;
};

}  // namespace runbench::detail
