#include "dllogger.hpp"

#include <algorithm>

#include "file_records.hpp"
#include "formats/quantity.hpp"
#include "formats/text.hpp"

namespace runbench::tft {
namespace {

constexpr std::string_view kFileMark = "DLLL ";
constexpr std::string_view kColon = " : ";
constexpr std::size_t kNowhere = std::string_view::npos;

/// Takes the first word off `text`, and the blanks around it.
std::string_view take_word(std::string_view& text) {
  text = scan::trimmed(text);
  const std::string_view word = text.substr(0, text.find(' '));
  text = scan::trimmed(text.substr(word.size()));
  return word;
}

/// The key that ends "VALUE UNIT KEY". A key may hold spaces, and an empty unit leaves two.
std::string_view next_key(std::string_view text) {
  text = scan::trimmed(text);
  if (const std::size_t gap = text.rfind("  "); gap != kNowhere) return text.substr(gap + 2);
  for (int words = 0; words < 2 && scan::contains(text, " "); ++words) take_word(text);
  return text;
}

/// From "KEY : VALUE UNIT KEY : VALUE UNIT".
std::vector<Record::Field> console_fields(std::string_view text) {
  std::vector<Record::Field> fields;
  std::size_t colon = text.find(kColon);
  std::string_view key = scan::trimmed(text.substr(0, colon));
  while (colon != kNowhere) {
    text.remove_prefix(colon + kColon.size());
    colon = text.find(kColon);
    std::string_view value = text.substr(0, colon);
    const std::string_view following = next_key(value);
    fields.push_back(Record::Field::from_text(std::string(key), take_word(value)));
    key = following;
  }
  return fields;
}

/// Takes "Epoch: 0 Iteration: 10" off the front of `text`, and returns its numbers.
std::vector<std::string> take_counters(std::string_view& text) {
  std::vector<std::string> counters;
  for (std::size_t colon = text.find(": "); colon != kNowhere && colon < text.find(kColon);
       colon = text.find(": ")) {
    std::string_view rest = text.substr(colon + 1);
    const std::string_view counter = take_word(rest);
    if (!scan::number(counter)) break;
    counters.emplace_back(counter);
    text = rest;
  }
  return counters;
}

/// From "STEP FIELDS". The step is a Python tuple, counters with names, a number or a word.
Record read_console_record(std::string_view text) {
  Record record{.form = Record::Form::console, .kind = Record::Kind::step};
  if (const std::size_t close = text.find(')'); text.starts_with('(') && close != kNowhere) {
    record.place = formats::join(formats::split_list(text.substr(1, close - 1), ","), ",");
    if (record.place.empty()) record.kind = Record::Kind::summary;
    text.remove_prefix(close + 1);
  } else if (text.starts_with("Summary:")) {
    record.kind = Record::Kind::summary;
    take_word(text);
  } else if (const auto counters = take_counters(text); !counters.empty()) {
    record.place = formats::join(counters, ",");
  } else {
    record.place = take_word(text);
    if (!scan::number(record.place)) record.kind = Record::Kind::label;
  }
  record.fields = console_fields(text);
  return record;
}

/// TFT drops the prefix, and writes its steps as "Step 12 |", "Step PARAMETER |" and "Finished |".
std::optional<Record> read_tft_console_record(std::string_view line) {
  Record record{.form = Record::Form::console, .kind = Record::Kind::summary};
  std::optional<std::string_view> rest = scan::after(line, "Finished |");
  if (!rest) {
    rest = scan::after(line, "Step ");
    if (!rest) return std::nullopt;
    record.place = take_word(*rest);
    record.kind = scan::number(record.place) ? Record::Kind::step : Record::Kind::label;
    if (take_word(*rest) != "|") return std::nullopt;
  }
  record.fields = console_fields(*rest);
  return record;
}

}  // namespace

/// DLLogger prints the unit apart from the value, so only a multiplier may follow the number.
Record::Field Record::Field::from_text(std::string key, std::string_view value) {
  const std::optional<Number> number = formats::scaled_number(value);
  return {std::move(key), number, std::string(number ? "" : value)};
}

bool Record::has(std::string_view key) const {
  return std::ranges::find(fields, key, &Field::key) != fields.end();
}

std::optional<Number> Record::number(std::string_view key) const {
  const auto found = std::ranges::find(fields, key, &Field::key);
  return found == fields.end() ? std::nullopt : found->number;
}

bool opens_file_record(std::string_view line) {
  return scan::after(line, kFileMark).value_or("").starts_with('{');
}

std::optional<Record> read_record(std::string_view line) {
  if (opens_file_record(line)) return read_file_record(*scan::after(line, kFileMark));
  if (!scan::contains(line, kColon)) return std::nullopt;
  if (const auto stamped = scan::after(line, "DLL ")) {
    const std::size_t dash = stamped->find(" - ");
    if (dash != kNowhere && scan::timestamp(stamped->substr(0, dash)))
      return read_console_record(scan::trimmed(stamped->substr(dash + 3)));
  }
  return read_tft_console_record(line);
}

}  // namespace runbench::tft
