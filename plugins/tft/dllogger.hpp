// The lines that NVIDIA's DLLogger writes, to its file or to the console, whatever the model.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runbench/plugin/parsing/json.hpp"
#include "runbench/plugin/parsing/record.hpp"

namespace runbench::tft {

/// One call of the logger. Its fields point into the line.
struct Entry {
  enum class Form { file, console };
  enum class Kind {
    step,      ///< `place` is a number, or several, as in "0,25,5".
    summary,   ///< This is the empty step, which closes a run.
    label,     ///< `place` is a word, such as PARAMETER.
    metadata,  ///< `place` names a metric, and `fields` describe it.
  };

  Form form = Form::file;
  Kind kind = Kind::label;
  std::string place;
  std::optional<Number> elapsed;  ///< The seconds since the logger started.
  std::optional<double> time;     ///< The timestamp of a line on the console, in seconds.
  scan::Record fields;

  bool is_measurement() const { return kind == Kind::step || kind == Kind::summary; }
};

constexpr std::string_view kFileMark = "DLLL ";
constexpr std::string_view kColon = " : ";
constexpr std::size_t kNowhere = std::string_view::npos;

/// Takes the first word off `text`, and the blanks around it.
inline std::string_view take_word(std::string_view& text) {
  text = scan::trimmed(text);
  const std::string_view word = scan::first_word(text);
  text = scan::trimmed(text.substr(word.size()));
  return word;
}

/// Sets the step from a tuple or a list, such as `(0, 12)` or `[0, 12]`.
inline void set_tuple(std::string_view tuple, Entry& entry) {
  entry.place = tuple.substr(1, tuple.size() - 2);
  std::erase_if(entry.place, [](char c) { return scan::is_blank(c) || c == '"'; });
  if (entry.place.ends_with(',')) entry.place.pop_back();
  entry.kind = entry.place.empty() ? Entry::Kind::summary : Entry::Kind::step;
}

inline void set_word(std::string_view word, Entry& entry) {
  entry.place = word;
  entry.kind = scan::plain_number(word) ? Entry::Kind::step : Entry::Kind::label;
}

/// The whole object is read into `entry.fields` first, and then replaced by one of its members.
inline bool read_file_entry(std::string_view json, Entry& entry) {
  scan::Record& record = entry.fields;
  if (!scan::read_json(json, record)) return false;
  entry.elapsed = record["elapsedtime"];
  const scan::Field* step = record.find("step");
  const bool is_metadata = record.has("metric") && record.has("metadata");
  if (is_metadata) {
    entry.kind = Entry::Kind::metadata;
    entry.place = record.text("metric");
  } else if (step != nullptr && step->type == scan::Field::Type::list) {
    set_tuple(step->text, entry);
  } else {
    set_word(record.text("step"), entry);
  }
  const scan::Field* inner = record.find(is_metadata ? "metadata" : "data");
  return inner != nullptr && inner->type == scan::Field::Type::map &&
         scan::read_json(inner->text, record);
}

/// Returns the key that ends "VALUE UNIT KEY". A key may hold spaces, and an empty unit leaves two.
inline std::string_view next_key(std::string_view text) {
  text = scan::trimmed(text);
  if (const std::size_t gap = text.rfind("  "); gap != kNowhere) return text.substr(gap + 2);
  for (int words = 0; words < 2 && scan::contains(text, " "); ++words) take_word(text);
  return text;
}

/// Reads "KEY : VALUE UNIT KEY : VALUE UNIT".
inline void read_console_fields(std::string_view text, scan::Record& fields) {
  fields.clear();
  std::size_t colon = text.find(kColon);
  std::string_view key = scan::trimmed(text.substr(0, colon));
  while (colon != kNowhere) {
    text.remove_prefix(colon + kColon.size());
    colon = text.find(kColon);
    std::string_view value = text.substr(0, colon);
    scan::Field& field = fields.add(std::exchange(key, next_key(value)));
    field.text = take_word(value);
    field.number = scan::number(field.text);
  }
}

/// Takes counters such as "Epoch: 0 Iteration: 10" as the step, and returns whether there are any.
inline bool take_counters(std::string_view& text, Entry& entry) {
  entry.kind = Entry::Kind::step;
  for (std::size_t colon = text.find(": "); colon != kNowhere && colon < text.find(kColon);
       colon = text.find(": ")) {
    std::string_view rest = text.substr(colon + 1);
    const std::string_view counter = take_word(rest);
    if (!scan::plain_number(counter)) break;
    entry.place.append(entry.place.empty() ? "" : ",").append(counter);
    text = rest;
  }
  return !entry.place.empty();
}

/// Reads "STEP FIELDS". The step is a Python tuple, counters with names, a number or a word.
inline void read_console_entry(std::string_view text, Entry& entry) {
  // BERT prints the empty step as nothing, which leaves a blank before the first key.
  const bool follows_blank = text.starts_with(' ');
  text = scan::trimmed(text);
  const bool has_no_step = follows_blank && text.find(' ') == text.find(kColon);
  if (const std::size_t close = text.find(')'); text.starts_with('(') && close != kNowhere) {
    set_tuple(text.substr(0, close + 1), entry);
    text.remove_prefix(close + 1);
  } else if (scan::take_mark(text, "Summary:") || has_no_step) {
    entry.kind = Entry::Kind::summary;
  } else if (!take_counters(text, entry)) {
    set_word(take_word(text), entry);
  }
  read_console_fields(text, entry.fields);
}

/// TFT drops the prefix, and writes its steps as "Step 12 |", "Step PARAMETER |" and "Finished |".
inline bool read_tft_console_entry(std::string_view line, Entry& entry) {
  entry.kind = Entry::Kind::summary;
  std::optional<std::string_view> rest = scan::after(line, "Finished |");
  if (!rest) {
    rest = scan::after(line, "Step ");
    if (!rest) return false;
    set_word(take_word(*rest), entry);
    if (take_word(*rest) != "|") return false;
  }
  read_console_fields(*rest, entry.fields);
  return true;
}

/// Whether the line starts as an entry of the file does, even if it then breaks off.
inline bool opens_file_entry(std::string_view line) {
  return scan::after(line, kFileMark).value_or("").starts_with('{');
}

/// Reads any of these, after any prefix that a launcher added, and returns whether it found one:
///
///     DLLL {"type": "LOG", "step": 12, "data": {"loss": 0.29}}
///     DLL 2023-04-03 10:00:13.98 - (0, 12) loss : 0.29  speed : 131.9 items/s
///     Step 12    | loss : 0.29 None items/s : 131.9 items/s
inline bool read_entry(std::string_view line, Entry& entry) {
  entry.place.clear();
  entry.elapsed.reset();
  entry.time.reset();
  entry.form = opens_file_entry(line) ? Entry::Form::file : Entry::Form::console;
  if (entry.form == Entry::Form::file) return read_file_entry(*scan::after(line, kFileMark), entry);
  if (!scan::contains(line, kColon)) return false;
  const std::string_view stamped = scan::after(line, "DLL ").value_or("");
  const std::size_t dash = stamped.find(" - ");
  if (dash != kNowhere) entry.time = scan::timestamp(stamped.substr(0, dash));
  if (!entry.time) return read_tft_console_entry(line, entry);
  read_console_entry(stamped.substr(dash + 3), entry);
  return true;
}

}  // namespace runbench::tft
