#include "records.hpp"

#include "formats/quantity.hpp"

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

/// The unit that ends a key such as `elapsed time per iteration (ms)`, if it has one.
std::string_view unit_of(std::string_view key) {
  const std::size_t open = key.rfind('(');
  if (open == std::string_view::npos || !key.ends_with(')')) return {};
  return key.substr(open + 1, key.size() - open - 2);
}

/// Some forks print a pair such as `4000.0/4003.0`: the iteration's own value, then a running mean.
std::optional<Number> number_of(std::string_view value, std::string_view unit) {
  std::string_view rest = value;
  if (!formats::take_quantity(rest)) return std::nullopt;
  rest = scan::trimmed(rest);
  if (rest.starts_with('/')) {
    rest.remove_prefix(1);
    if (!formats::take_quantity(rest)) return std::nullopt;
  }
  return rest.empty() ? formats::number_in(value, unit) : std::nullopt;
}

std::optional<Number> take_labelled(std::string_view& text, std::string_view label) {
  return take_mark(text, label) ? scan::take_number(text) : std::nullopt;
}

}  // namespace

/// Reads the ` 3/ 10 |`, `: 3 / 10 |`, `: 3 |` or ` 3 on validation set |` that follows the word
/// "iteration". The test set's loss is also printed as a "validation loss", and is passed over.
bool RecordReader::take_heading(std::string_view& text) {
  take_mark(text, ":");
  const auto iteration = take_count(text);
  if (!iteration) return false;
  record_.iteration = *iteration;
  record_.planned = take_mark(text, "/") ? take_count(text) : std::nullopt;
  take_mark(text, "on validation set");
  return take_mark(text, "|");
}

bool RecordReader::take_expected(std::string_view& text, const Label& label) {
  if (!detail::is_same(text.substr(0, label.text.size()), label.text)) return false;
  const std::string_view value = scan::trimmed(text.substr(label.text.size()));
  std::string_view rest = value;
  const std::optional<Number> number = scan::take_number(rest);
  const std::size_t value_size = value.size() - rest.size();
  if (!number || !take_mark(rest, "|")) return false;
  Field& field = record_.fields.emplace_back();
  field.key = text.substr(label.key_start, label.key_size);
  field.text = value.substr(0, value_size);
  field.number = *number;
  text.remove_prefix(rest.data() - text.data());
  return true;
}

/// Adds the `key: value` cell to the record, and returns its field if the value is a number.
const Field* RecordReader::add_cell(std::string_view cell) {
  const std::size_t colon = cell.rfind(':');
  if (colon == std::string_view::npos) return nullptr;
  const std::string_view key = scan::trimmed(cell.substr(0, colon));
  const std::string_view value = scan::trimmed(cell.substr(colon + 1));
  if (key.empty()) return nullptr;
  if (const std::optional<Number> number = number_of(value, unit_of(key)))
    return &record_.fields.emplace_back(Field{key, value, *number});
  record_.unreadable.push_back({key, value});
  return nullptr;
}

/// Megatron closes every field with a bar, so text after the last bar is cut short or another
/// rank's. The trainers that write "iteration:" leave their last field open.
void RecordReader::take_other_fields(std::string_view& text, bool ends_open) {
  std::string_view own = own_part(text);
  const bool is_interrupted = own.size() < text.size();
  bool is_regular = true;
  for (std::size_t bar = own.find('|'); bar != std::string_view::npos; bar = own.find('|')) {
    const std::string_view cell = own.substr(0, bar);
    const Field* field = add_cell(cell);
    // With another value, a field called "iteration" would head the next record.
    is_regular = is_regular && field != nullptr && field->key != kIteration;
    if (is_regular) {
      expected_.resize(record_.fields.size() - 1);
      expected_.push_back({std::string(cell.substr(0, cell.rfind(':') + 1)),
                           static_cast<std::size_t>(field->key.data() - cell.data()),
                           field->key.size()});
    }
    own.remove_prefix(bar + 1);
    text.remove_prefix(bar + 1);
  }
  if (!ends_open || is_interrupted) return;
  // Ray may add "[repeated 2x]".
  add_cell(own.substr(0, own.find('[')));
}

[[gnu::flatten]] const Record* RecordReader::take(std::string_view& text) {
  while (const auto rest = scan::after(text, kIteration)) {
    text = *rest;
    const bool ends_open = text.starts_with(':');
    if (!take_heading(text)) continue;
    record_.fields.clear();
    record_.unreadable.clear();
    for (const Label& label : expected_) {
      if (!take_expected(text, label)) break;
    }
    if (!text.empty()) take_other_fields(text, ends_open);
    return &record_;
  }
  return nullptr;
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
