// The formats that any file may be in, and the small parsers of single values.
#include <cmath>
#include <set>

#include "formats/csv.hpp"
#include "formats/json.hpp"
#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "formats/units.hpp"
#include "formats/yaml.hpp"
#include "fuzz/targets.hpp"
#include "history/database.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "runbench/plugin/parsing.hpp"
#include "runbench/plugin/scanner.hpp"
#include "suite/placeholders.hpp"

namespace runbench::fuzz {
namespace {

void check_round_trips(const Value& tree) {
  const std::string wire = detail::to_wire(tree);
  require(unless_refused([&] { return detail::from_wire(wire); }) == tree,
          "a tree crosses the plugin boundary unchanged");
  const std::string json = formats::to_json(tree);
  require_same(formats::valid_utf8(json), json, "JSON is written in UTF-8");
  const auto again = unless_refused([&] { return formats::parse_json(json, "again"); });
  require(again.has_value(), "the JSON that is written can be read");
  require(*again == tree || formats::valid_utf8(wire) != wire, "a tree comes back from JSON");
}

formats::CsvTable table_in(std::string_view text) {
  return formats::parse_csv(text, "input", [](const std::vector<std::string>& columns) {
    return columns.size() > 1 && columns.front() == "id";
  });
}

void check_scanner(std::string_view text) {
  std::string_view rest = text;
  const std::optional<Number> number = scan::take_plain_number(rest);
  require(text.ends_with(rest) && number.has_value() == (rest.size() < text.size()),
          "a number is taken off the front");
  if (number && !std::isnan(number->value)) {
    const std::string taken(text.substr(0, text.size() - rest.size()));
    require(std::strtod(formats::replaced(taken, ",", "").c_str(), nullptr) == number->value,
            "a number has the value that the C library gives it");
    require(!rest.empty() || scan::number(text).has_value(), "a whole text is a number");
  }
  scan::as_step(number);
  scan::field(text, "loss:");
  scan::for_each_field(text, [&](std::string_view key, Number /*number*/) {
    require(scan::contains(text, std::string(key) + ':'), "a field's key is in the line");
  });
  require(scan::rank(text) >= -1, "a rank is not negative");
  require(!scan::last_timestamp(text) || scan::timestamp(text), "a logged time is a timestamp");
}

void check_tokenizers(std::string_view text) {
  scan::Record record;
  const auto check_fields = [&] {
    for (const scan::Field& field : record) {
      require(scan::contains(text, field.key) && scan::contains(text, field.text),
              "a field's key and text are in the line");
      field.in("GiB");
    }
  };
  scan::read_key_values(text, record);
  check_fields();
  scan::read_bar_separated(text, record);
  check_fields();
  for (std::string_view rest = text; scan::take_python_dict(rest, record);) check_fields();
  scan::read_progress_bar(text, record);
  scan::find_json(text, record);
}

void check_unicode(std::string_view text) {
  const std::string valid = formats::valid_utf8(text);
  require_same(formats::valid_utf8(valid), valid, "valid UTF-8 stays as it is");
  const std::string shown = formats::printable(text);
  require(std::ranges::none_of(shown, [](unsigned char c) { return c < ' '; }),
          "printable text has no control characters");
  require(formats::display_width(formats::shortened(valid, 10)) <= 10, "shortened text fits");
  const std::string decoded = formats::decode_text("\xff\xfe" + std::string(text));
  require_same(formats::valid_utf8(decoded), decoded, "UTF-16 decodes to valid UTF-8");
}

void check_units(const Value& text) {
  if (const auto seconds = unless_refused([&] { return formats::parse_duration(text); })) {
    const std::string shown = formats::format_duration(*seconds);
    const auto again = unless_refused([&] { return formats::parse_duration(shown); });
    const bool is_near_limit = *seconds > 3e8;
    require(is_near_limit || (again && std::abs(*again - *seconds) <= *seconds / 10),
            "a duration is shown in a form that can be given");
  }
  if (const auto fraction = unless_refused([&] { return formats::parse_fraction(text); }))
    require(std::isfinite(*fraction) && *fraction >= 0, "a fraction is finite and not negative");
  if (const auto time = unless_refused([&] { return history::utc_time(text.text()); })) {
    require(unless_refused([&] { return history::utc_time(*time); }) == time,
            "a stored time can be given");
  }
}

void check_words(const std::string& text) {
  const auto split = [](const std::string& line) {
    return unless_refused([&] { return formats::shell_split(line, {}); });
  };
  std::vector<std::string> words = split(text).value_or(std::vector<std::string>());
  words.push_back(text);
  std::string line;
  for (const std::string& word : words) line += formats::shell_quote(word) + ' ';
  require(split(line) == words, "quoted words split into the same words");

  const auto checked_host = [&] { return formats::check_host_name(text, {}), true; };
  require(!unless_refused(checked_host) || formats::shell_quote(text) == text,
          "a host's name needs no quotes");

  std::set<std::string> used;
  const suite::Placeholders placeholders(
      Value::Map{
          {"batch", 8}, {"flags", Value::List{"-a", "-b"}}, {"model", Value::Map{{"size", "7b"}}}},
      used);
  unless_refused([&] { return placeholders.words(text); });
  unless_refused([&] { return placeholders.word(text, "PATH"); });
  require(unless_refused([&] { return placeholders.word(suite::without_placeholders(text)); }) ==
              Word(text),
          "text without placeholders is filled in as itself");
}

void check_json(std::string_view input) {
  if (const auto tree = unless_refused([&] { return detail::from_wire(input); }))
    require(detail::from_wire(detail::to_wire(*tree)) == *tree, "the boundary's JSON is stable");
  const std::optional<Value> prefix = formats::parse_json_prefix(input);
  const Value tree = formats::parse_json(input, "input");
  require(prefix == tree, "a document is its own prefix");
  check_round_trips(tree);
}

void check_yaml(std::string_view input) {
  check_round_trips(formats::parse_yaml(formats::decode_text(std::string(input)), "input"));
}

void check_csv(std::string_view input) {
  const formats::CsvTable table = table_in(input);
  for (const Value& row : table.rows)
    require(row.map().size() == table.columns.size(), "a row has a cell for each column");
  check_round_trips(table.rows);
  if (scan::contains(input, "\r") || scan::contains(input, "\"")) return;
  const std::string from_windows = formats::replaced(std::string(input), "\n", "\r\n");
  require(unless_refused([&] { return table_in(from_windows).rows; }) == table.rows,
          "line ends change nothing");
}

}  // namespace

void fuzz_documents(std::string_view input) {
  bool was_read = false;
  for (const auto check : {check_json, check_yaml, check_csv})
    was_read |= unless_refused([&] { return check(input), true; }).has_value();
  if (!was_read) throw Error("the input is in none of the formats");
}

void fuzz_text(std::string_view input) {
  check_scanner(input);
  check_tokenizers(input);
  check_unicode(input);
  check_units(input);
  check_words(std::string(input));
}

}  // namespace runbench::fuzz
