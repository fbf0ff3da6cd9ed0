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

using scan::take_mark;

constexpr std::string_view kIteration = "iteration";
constexpr std::string_view kTimers = "time ";  ///< The timers start with "time (ms)".
constexpr std::string_view kRank = "[Rank ";

inline std::optional<std::int64_t> take_count(std::string_view& text) {
  return scan::as_step(scan::take_plain_number(text));
}

/// Whether the word "iteration" heads a record, rather than ending a key such as "last iteration".
inline bool is_heading(std::string_view before, std::string_view after) {
  const bool is_labelled = take_mark(after, ":");
  if (!take_count(after)) return false;
  before = scan::trimmed(before);
  return !is_labelled || take_mark(after, "/") || before.empty() || before.ends_with('|');
}

/// Reads the ` 3/ 10 |`, `: 3 / 10 |`, `: 3 |` or ` 3 on validation set |` that follows the word
/// "iteration". The test set's loss is also printed as a "validation loss", and is skipped.
inline bool take_heading(std::string_view& text, Iteration& iteration) {
  take_mark(text, ":");
  const auto number = take_count(text);
  if (!number) return false;
  iteration.number = *number;
  iteration.planned = take_mark(text, "/") ? take_count(text) : std::nullopt;
  take_mark(text, "on validation set");
  return take_mark(text, "|");
}

/// Returns the text up to where another rank's record, memory report or timers begin.
inline std::string_view own_part(std::string_view text) {
  std::size_t end = text.find(kIteration);
  while (end != std::string_view::npos &&
         !is_heading(text.substr(0, end), text.substr(end + kIteration.size())))
    end = text.find(kIteration, end + 1);
  text = text.substr(0, end);
  text = text.substr(0, text.find(kRank));
  // A search for a rare character is several times as fast as one that starts with a `t`.
  for (end = text.find("(ms)"); end != std::string_view::npos; end = text.find("(ms)", end + 1)) {
    if (text.substr(0, end).ends_with(kTimers)) return text.substr(0, end - kTimers.size());
  }
  return text;
}

/// Megatron closes every field with a bar, so text after the last bar is cut short or another
/// rank's. The trainers that write "iteration:" leave their last field open.
inline std::string_view take_cells(std::string_view& text, bool ends_open) {
  const std::string_view own = own_part(text);
  const bool is_interrupted = own.size() < text.size();
  const std::size_t closed = own.rfind('|') + 1;
  text.remove_prefix(closed);
  // Ray may add "[repeated 2x]" to an open field.
  return own.substr(0, ends_open && !is_interrupted ? own.find('[', closed) : closed);
}

/// Some forks print a pair such as `4000.0/4003.0`: the iteration's own value, then a running mean.
inline bool is_pair(std::string_view value) {
  return scan::take_quantity(value) && take_mark(value, "/") && scan::take_quantity(value) &&
         value.empty();
}

/// Returns the unit that ends a key such as `elapsed time per iteration (ms)`, if it has one.
inline std::string_view unit_of(std::string_view key) {
  const std::size_t open = key.rfind('(');
  if (open == std::string_view::npos || !key.ends_with(')')) return {};
  return key.substr(open + 1, key.size() - open - 2);
}

inline std::optional<Number> take_labelled(std::string_view& text, std::string_view label) {
  return take_mark(text, label) ? scan::take_plain_number(text) : std::nullopt;
}

/// Takes the next iteration and the text before it. Returns false if there is none.
inline bool take_iteration(std::string_view& text, Iteration& iteration) {
  while (const auto rest = scan::after(text, kIteration)) {
    text = *rest;
    const bool ends_open = text.starts_with(':');
    if (!take_heading(text, iteration)) continue;
    scan::read_bar_separated(take_cells(text, ends_open), iteration.fields);
    for (scan::Field& field : iteration.fields) {
      if (!field.suffix.empty() || (!field.number && is_pair(field.text)))
        field.number = field.in(unit_of(field.key));
    }
    return true;
  }
  return false;
}

/// Takes the next memory report and the text before it.
inline std::optional<MemoryReport> take_memory_report(std::string_view& text) {
  while (const auto rest = scan::after(text, kRank)) {
    text = *rest;
    const auto rank = take_count(text);
    const auto iteration = scan::as_step(take_labelled(text, "] (after"));
    const auto allocated = take_labelled(text, "iterations) memory (MB) | allocated:");
    const auto max_allocated = take_labelled(text, "| max allocated:");
    if (rank && iteration && allocated && max_allocated)
      return MemoryReport{*rank, *iteration, *allocated, *max_allocated};
  }
  return std::nullopt;
}

}  // namespace runbench::mindspeed
