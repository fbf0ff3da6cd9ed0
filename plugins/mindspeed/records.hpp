// Finds the iterations and memory reports in Megatron's lines. Ranks share one stream, so a line
// may hold any number of them, amid other text.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "runbench/plugin/parsing/record.hpp"

namespace runbench::mindspeed {

/// The content of `iteration 3/ 10 | key: value | ...`.
struct Iteration {
  std::int64_t number = 0;
  std::optional<std::int64_t> planned;
  scan::Record fields;
};

/// The content of `[Rank 4] (after 1 iterations) memory (MB) | allocated: 1.5 | max allocated: 2`.
struct MemoryReport {
  std::int64_t rank = 0;
  std::int64_t iteration = 0;
  Number allocated;
  Number max_allocated;
};

/// Takes the next iteration and the text before it. Returns false if there is none.
bool take_iteration(std::string_view& text, Iteration& iteration);

/// Takes the next memory report and the text before it.
std::optional<MemoryReport> take_memory_report(std::string_view& text);

}  // namespace runbench::mindspeed
