#include "records.hpp"

#include <algorithm>

namespace runbench::mindspeed {
namespace {

constexpr std::string_view kIteration = "iteration";
constexpr std::string_view kRank = "[Rank ";

/// Takes `mark` off the front of `text`, after any blanks.
bool take_mark(std::string_view& text, std::string_view mark) {
  const std::string_view rest = scan::trimmed(text);
  if (!rest.starts_with(mark)) return false;
  text = rest.substr(mark.size());
  return true;
}

std::optional<std::int64_t> take_count(std::string_view& text) {
  return scan::as_step(scan::take_number(text));
}

/// Reads the ` 3/ 10 |`, `: 3 / 10 |` or `: 3 |` that follows the word "iteration".
std::optional<Record> take_heading(std::string_view& text) {
  take_mark(text, ":");
  const auto iteration = take_count(text);
  if (!iteration) return std::nullopt;
  Record record{.iteration = *iteration};
  if (take_mark(text, "/")) record.planned = take_count(text);
  if (!take_mark(text, "|")) return std::nullopt;
  return record;
}

/// Whether another rank's output has begun in what would be the next field.
bool is_foreign(std::string_view cell) {
  if (scan::contains(cell, kRank) || scan::contains(cell, "time (ms)")) return true;
  std::string_view rest = scan::after(cell, kIteration).value_or("");
  const bool is_labelled = take_mark(rest, ":");
  return take_count(rest) && (!is_labelled || take_mark(rest, "/") || cell.starts_with(kIteration));
}

void add_field(std::string_view cell, Record& record) {
  const std::size_t colon = cell.rfind(':');
  if (colon == std::string_view::npos) return;
  const std::string_view key = scan::trimmed(cell.substr(0, colon));
  const std::string_view value = scan::trimmed(cell.substr(colon + 1));
  if (const auto number = scan::number(value); number && !key.empty())
    record.fields.push_back({key, value, *number});
}

/// Megatron closes every field with a bar, so text after the last bar is cut short or another
/// rank's. The trainers that write "iteration:" leave their last field open.
void take_fields(std::string_view& text, bool ends_open, Record& record) {
  while (!text.empty()) {
    const std::size_t bar = text.find('|');
    const std::string_view cell = scan::trimmed(text.substr(0, bar));
    if (is_foreign(cell)) return;
    if (bar == std::string_view::npos) {
      if (ends_open) add_field(cell.substr(0, cell.find('[')), record);  // Ray's "[repeated 2x]".
      return;
    }
    add_field(cell, record);
    text.remove_prefix(bar + 1);
  }
}

std::optional<Number> take_labelled(std::string_view& text, std::string_view label) {
  return take_mark(text, label) ? scan::take_number(text) : std::nullopt;
}

}  // namespace

const Field* Record::find(std::string_view key) const {
  const auto found = std::ranges::find(fields, key, &Field::key);
  return found == fields.end() ? nullptr : &*found;
}

std::optional<Record> take_record(std::string_view& text) {
  while (const auto rest = scan::after(text, kIteration)) {
    text = *rest;
    const bool ends_open = text.starts_with(':');
    if (std::optional<Record> record = take_heading(text)) {
      take_fields(text, ends_open, *record);
      return record;
    }
  }
  return std::nullopt;
}

std::optional<MemoryReport> take_memory_report(std::string_view& text) {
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
