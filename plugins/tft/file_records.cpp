#include "file_records.hpp"

#include <algorithm>

#include "formats/json.hpp"
#include "formats/text.hpp"

namespace runbench::tft {
namespace {

/// Reads a step of numbers, spelt as DLLogger spells it, without building a tree. Nearly every
/// line of a long file is one.
class UsualStep {
 public:
  explicit UsualStep(std::string_view json) : rest_(json) {}

  std::optional<Record> read() && {
    const bool is_usual = take(R"({"timestamp": ")") && take_string() &&
                          take(R"(, "datetime": ")") && take_string() &&
                          take(R"(, "elapsedtime": ")") && take_elapsed() &&
                          take(R"(", "type": "LOG", "step": )") && take_place() &&
                          take(R"(, "data": {)") && take_fields() && take("}}");
    return is_usual ? std::optional(std::move(record_)) : std::nullopt;
  }

 private:
  [[gnu::always_inline]] bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  /// The rest of a string, unless it has an escape.
  std::optional<std::string_view> take_string() {
    const auto ends = [](unsigned char c) { return c == '"' || c == '\\' || c < ' '; };
    const std::string_view text(rest_.begin(), std::ranges::find_if(rest_, ends));
    rest_.remove_prefix(text.size());
    return take("\"") ? std::optional(text) : std::nullopt;
  }

  bool take_elapsed() {
    const std::optional<Number> seconds = scan::take_number(rest_);
    if (seconds) record_.elapsed = seconds->value;
    return seconds.has_value();
  }

  bool take_counter() {
    const std::string_view digits(rest_.begin(), std::ranges::find_if_not(rest_, scan::is_digit));
    rest_.remove_prefix(digits.size());
    record_.place += digits;
    return !digits.empty();
  }

  bool take_place() {
    if (!take("[")) return take_counter();
    while (take_counter()) {
      if (!take(", ")) return take("]");
      record_.place += ',';
    }
    return false;
  }

  bool take_fields() {
    constexpr std::size_t kUsualFields = 8;
    record_.fields.reserve(kUsualFields);
    do {
      const std::optional<std::string_view> key = take("\"") ? take_string() : std::nullopt;
      const std::optional<Number> number =
          key && take(": ") ? scan::take_number(rest_) : std::nullopt;
      if (!number) return false;
      Record::Field& field = record_.fields.emplace_back();
      field.key = *key;
      field.number = Number{number->value, number->digits};
    } while (take(", "));
    return true;
  }

  std::string_view rest_;
  Record record_{.kind = Record::Kind::step};
};

void place_json_step(const Value& step, Record& record) {
  if (step.is_list()) {
    std::vector<std::string> parts;
    for (const Value& part : step.list()) parts.push_back(part.is_scalar() ? part.text() : "");
    record.kind = parts.empty() ? Record::Kind::summary : Record::Kind::step;
    record.place = formats::join(parts, ",");
  } else if (step.is_scalar()) {
    record.kind = step.is_number() ? Record::Kind::step : Record::Kind::label;
    record.place = step.text();
  }
}

std::optional<Record> read_any_record(std::string_view text) {
  const std::optional<Value> parsed = formats::parse_json_prefix(text);
  if (!parsed || !parsed->is_map()) return std::nullopt;
  const Value& json = *parsed;
  Record record{.elapsed = json["elapsedtime"].if_number()};
  if (json["metric"].is_string() && json["metadata"].is_map()) {
    record.kind = Record::Kind::metadata;
    record.place = json["metric"].text();
    if (const Value& unit = json["metadata"]["unit"]; unit.is_string()) record.unit = unit.text();
    return record;
  }
  if (!json["data"].is_map()) return std::nullopt;
  place_json_step(json["step"], record);
  for (const auto& [key, value] : json["data"].map())
    record.fields.push_back(Record::Field::from_text(key, value.is_scalar() ? value.text() : ""));
  return record;
}

}  // namespace

std::optional<Record> read_file_record(std::string_view json) {
  std::optional<Record> record = UsualStep(json).read();
  return record ? std::move(record) : read_any_record(json);
}

}  // namespace runbench::tft
