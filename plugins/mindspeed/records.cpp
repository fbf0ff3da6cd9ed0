#include "records.hpp"

#include <cstring>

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

/// Whether the word "iteration" heads a record, rather than ending a key such as "last iteration".
bool is_heading(std::string_view before, std::string_view after) {
  const bool is_labelled = take_mark(after, ":");
  if (!take_count(after)) return false;
  before = scan::trimmed(before);
  return !is_labelled || take_mark(after, "/") || before.empty() || before.ends_with('|');
}

/// The text up to where another rank's output begins.
std::string_view own_part(std::string_view text) {
  std::size_t end = detail::find(text, kIteration);
  while (end != std::string_view::npos &&
         !is_heading(text.substr(0, end), text.substr(end + kIteration.size())))
    end = detail::find(text, kIteration, end + 1);
  text = text.substr(0, end);
  text = text.substr(0, detail::find(text, kRank));
  return text.substr(0, detail::find(text, "time (ms)"));
}

void add_field(std::string_view cell, Record& record) {
  const void* const found = ::memrchr(cell.data(), ':', cell.size());
  if (found == nullptr) return;
  const auto colon = static_cast<std::size_t>(static_cast<const char*>(found) - cell.data());
  const std::string_view key = scan::trimmed(cell.substr(0, colon));
  const std::string_view value = scan::trimmed(cell.substr(colon + 1));
  if (const auto number = scan::number(value); number && !key.empty())
    record.fields.emplace_back() = {key, value, *number};
}

/// Megatron closes every field with a bar, so text after the last bar is cut short or another
/// rank's. The trainers that write "iteration:" leave their last field open.
void take_fields(std::string_view& text, bool ends_open, Record& record) {
  constexpr std::size_t kUsualFields = 16;
  record.fields.reserve(kUsualFields);
  std::string_view own = own_part(text);
  const bool is_interrupted = own.size() < text.size();
  for (std::size_t bar = own.find('|'); bar != std::string_view::npos; bar = own.find('|')) {
    add_field(own.substr(0, bar), record);
    own.remove_prefix(bar + 1);
    text.remove_prefix(bar + 1);
  }
  // Ray may add "[repeated 2x]".
  if (ends_open && !is_interrupted) add_field(own.substr(0, own.find('[')), record);
}

std::optional<Number> take_labelled(std::string_view& text, std::string_view label) {
  return take_mark(text, label) ? scan::take_number(text) : std::nullopt;
}

}  // namespace

[[gnu::flatten]] std::optional<Record> take_record(std::string_view& text) {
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
