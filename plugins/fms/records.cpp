#include "records.hpp"

#include <algorithm>

#include "formats/quantity.hpp"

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
    return formats::scaled_number(value.substr(1, value.size() - 2));
  const std::size_t bracket = value.find('(');
  if (bracket == 0 || bracket == std::string_view::npos) return scan::number(value);
  value.remove_prefix(bracket + 1);
  return scan::number(value.substr(0, value.find_first_of(",)")));
}

/// Takes an entry's value off the front of `text`, and adds it if it is a number.
bool take_entry(std::string_view name, std::string_view& text, Record& record) {
  std::string_view rest = text;
  std::optional<Number> number = scan::take_number(rest);
  if (number && (rest.starts_with(',') || rest.starts_with('}'))) {
    text = rest;
  } else if (const auto value = take_value(text)) {
    number = number_in(*value);
    if (!number && name == "loss") record.unreadable_loss = *value;
  } else {
    return false;
  }
  if (number && !name.empty()) record.fields.emplace_back() = {name, *number};
  return true;
}

/// Takes a dictionary off the front of `text`, which starts at its brace.
bool take_dictionary(std::string_view& text, Record& record) {
  record.fields.clear();
  record.unreadable_loss = {};
  while (!text.starts_with('}')) {
    text = scan::trimmed(text.substr(1));
    const std::size_t end = text.starts_with('\'') ? text.find('\'', 1) : std::string_view::npos;
    if (end == std::string_view::npos || !text.substr(end).starts_with("':")) return false;
    const std::string_view name = text.substr(1, end - 1);
    text.remove_prefix(end + 2);
    if (!take_entry(name, text, record)) return false;
  }
  return true;
}

}  // namespace

Record::Kind Record::kind() const {
  if ((*this)["train_loss"] && (*this)["train_runtime"]) return Kind::closing;
  if ((*this)["loss"]) return Kind::step;
  const auto evaluates = [](const Field& field) {
    return field.name.starts_with("eval_") && field.name.ends_with("loss");
  };
  if (std::ranges::any_of(fields, evaluates)) return Kind::evaluation;
  const bool is_step = (*this)["epoch"] && ((*this)["grad_norm"] || (*this)["learning_rate"]);
  return is_step || !unreadable_loss.empty() ? Kind::step_without_loss : Kind::other;
}

bool take_record(std::string_view& line, Record& record) {
  for (auto start = line.find("{'"); start != std::string_view::npos; start = line.find("{'")) {
    line.remove_prefix(start);
    if (take_dictionary(line, record) && record.kind() != Record::Kind::other) return true;
  }
  return false;
}

}  // namespace runbench::fms
