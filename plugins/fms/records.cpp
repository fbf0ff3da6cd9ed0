#include "records.hpp"

#include <algorithm>

namespace runbench::fms {
namespace {

/// Takes a Python value off the front of `text`, up to the `,` or `}` that ends it.
std::optional<std::string_view> take_value(std::string_view& text) {
  int depth = 0;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote != 0) {
      if (c == '\\') ++i;
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '"') {
      quote = c;
    } else if (depth == 0 && (c == ',' || c == '}')) {
      const std::string_view value = text.substr(0, i);
      text.remove_prefix(i);
      return scan::trimmed(value);
    } else if (c == '(' || c == '[' || c == '{') {
      ++depth;
    } else if (c == ')' || c == ']' || c == '}') {
      --depth;
    }
  }
  return std::nullopt;
}

/// `1.5`, `'1.5'`, `np.float64(1.5)` or `tensor(1.5, device='cuda:0')`.
std::optional<Number> number_in(std::string_view value) {
  if (value.size() > 2 && value.starts_with('\''))
    return scan::number(value.substr(1, value.size() - 2));
  const std::size_t bracket = value.find('(');
  if (bracket == 0 || bracket == std::string_view::npos) return scan::number(value);
  value.remove_prefix(bracket + 1);
  return scan::number(value.substr(0, value.find_first_of(",)")));
}

/// Takes a dictionary off the front of `text`, which starts at its brace.
std::optional<Record> take_record(std::string_view& text) {
  Record record;
  while (!text.starts_with('}')) {
    text = scan::trimmed(text.substr(1));
    const std::size_t end = text.starts_with('\'') ? text.find('\'', 1) : std::string_view::npos;
    if (end == std::string_view::npos || !text.substr(end).starts_with("':")) return std::nullopt;
    const std::string_view name = text.substr(1, end - 1);
    text.remove_prefix(end + 2);
    const auto value = take_value(text);
    if (!value) return std::nullopt;
    const auto number = number_in(*value);
    if (number && !name.empty()) record.fields.push_back({name, *number});
  }
  return record;
}

}  // namespace

std::optional<Number> Record::operator[](std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? std::nullopt : std::optional(found->number);
}

Record::Kind Record::kind() const {
  if ((*this)["train_loss"] && (*this)["train_runtime"]) return Kind::closing;
  if ((*this)["loss"]) return Kind::step;
  const auto evaluates = [](const Field& field) {
    return field.name.starts_with("eval_") && field.name.ends_with("loss");
  };
  return std::ranges::any_of(fields, evaluates) ? Kind::evaluation : Kind::other;
}

std::vector<Record> records_in(std::string_view line) {
  std::vector<Record> records;
  for (auto start = line.find("{'"); start != std::string_view::npos; start = line.find("{'")) {
    line.remove_prefix(start);
    std::optional<Record> record = take_record(line);
    if (record && record->kind() != Record::Kind::other) records.push_back(*std::move(record));
  }
  return records;
}

}  // namespace runbench::fms
