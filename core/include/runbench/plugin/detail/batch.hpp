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

/// Something rare that a parser saw.
struct Event {
  enum class Kind { name, metric, failure, warning, attempt, complete, cut_short, fact };

  Kind kind = Kind::warning;
  std::int64_t line = 0;
  std::size_t position = 0;  ///< How many samples of the batch came before it.
  std::string text;          ///< A message, or the name that the next metric index stands for.
  std::string hint;
  std::string value;
  std::optional<FailureKind> failure;
  std::optional<Metric> metric;
};

/// A parser's output for one chunk of lines.
struct Batch {
  std::vector<runbench_sample> samples;
  std::vector<Event> events;
  std::uint64_t line = 0;

  Event& add(Event::Kind kind, std::string text = {}) {
    Event& event = events.emplace_back();
    event.kind = kind;
    event.line = static_cast<std::int64_t>(line);
    event.position = samples.size();
    event.text = std::move(text);
    return event;
  }

  /// The metric's index, which is announced on first use and outlives the chunk.
  std::uint32_t index_of(std::string_view name) {
    // Each record lists its fields in the same order, so the next name is nearly always right.
    if (++latest_ >= names_.size()) latest_ = 0;
    if (latest_ < names_.size() && names_[latest_] == name) return latest_;
    auto found = indices_.find(name);
    if (found == indices_.end()) {
      found = indices_.emplace(name, static_cast<std::uint32_t>(names_.size())).first;
      names_.emplace_back(name);
      add(Event::Kind::name, names_.back());
    }
    return latest_ = found->second;
  }

 private:
  std::vector<std::string> names_;
  std::map<std::string, std::uint32_t, std::less<>> indices_;
  std::uint32_t latest_ = 0;
};

}  // namespace runbench::detail
