#include "suite/placeholders.hpp"

#include <fmt/format.h>

#include <map>
#include <optional>

#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::suite {
namespace {

const std::map<std::string, Word>& launch_placeholders() {
  static const std::map<std::string, Word> known{
      {"run_dir", Word::run_dir()},     {"result_dir", Word::result_dir()},
      {"port", Word::port()},           {"devices", Word::devices()},
      {"node_rank", Word::node_rank()}, {"master_addr", Word::master_addr()}};
  return known;
}

/// Returns the name in a leading `<open>name<close>`. A dot in it selects a key of a labelled map.
std::optional<std::string> leading_name(std::string_view text, std::string_view open,
                                        std::string_view close) {
  if (!text.starts_with(open)) return std::nullopt;
  text.remove_prefix(open.size());
  std::size_t size = 0;
  while (size < text.size() && (scan::is_word(text[size]) || (text[size] == '.' && !close.empty())))
    ++size;
  const std::string_view name = text.substr(0, size);
  if (!formats::is_identifier(name.substr(0, name.find('.'))) ||
      !text.substr(size).starts_with(close))
    return std::nullopt;
  return std::string(name);
}

/// Removes `$NAME`, `${NAME}` or `$$` from the front of a value of `variable`. A search path that
/// ends in its own old value, as in `src:$PYTHONPATH`, also works if the variable is not set.
std::optional<Word> take_variable(std::string_view& text, const std::string& variable) {
  if (text.starts_with("$$")) {
    text.remove_prefix(2);
    return "$";
  }
  if (text == ":$" + variable || text == ":${" + variable + "}") {
    text = {};
    return Word::prepended({}, variable);
  }
  const auto braced = leading_name(text, "${", "}");
  const auto name = braced ? braced : leading_name(text, "$", "");
  if (!name || !formats::is_identifier(*name)) return std::nullopt;
  text.remove_prefix(name->size() + (braced ? 3 : 1));
  return Word::variable(*name);
}

}  // namespace

Value command_line(const Value& value) {
  Value::List words;
  if (value.is_scalar()) {
    for (std::string& word : formats::shell_split(value.text(), value.where())) {
      words.push_back(Value(std::move(word)).at(value.where()));
    }
    return Value(std::move(words)).at(value.where());
  }
  for (const Value& word : value.list()) {
    if (!word.is_scalar()) {
      throw Error(word.where(), "expected one word of a command, found " + word.quoted(),
                  "put a word that has braces, brackets or ': ' in quotes, as in \"{batch}\"");
    }
  }
  return value;
}

std::string without_placeholders(const std::string& text) {
  std::string out;
  for (std::string_view rest = text; !rest.empty();) {
    const auto name = out.ends_with('$') ? std::nullopt : leading_name(rest, "{", "}");
    out += name ? "{{" + *name + "}}" : std::string(1, rest.front());
    rest.remove_prefix(name ? name->size() + 2 : 1);
  }
  return out;
}

const Value* Placeholders::lookup(const std::string& name) const {
  const std::vector<std::string> path = formats::split(name, ".");
  const Value* value = &values_;
  for (const std::string& key : path)
    value = value != nullptr && value->is_map() ? value->find(key) : nullptr;
  if (value != nullptr) used_.insert(path.front());
  return value;
}

Word Placeholders::replacement(const std::string& name, const Location& where) const {
  if (const Value* value = lookup(name)) {
    if (value->is_map()) {
      throw Error(where, fmt::format("{{{}}} stands for a map", name),
                  fmt::format("name one of its keys, as in {{{}.KEY}}", name));
    }
    std::vector<std::string> pieces;
    for (const Value& item : formats::as_list(*value)) pieces.push_back(item.text());
    return formats::join(pieces, " ");
  }
  if (const auto found = launch_placeholders().find(name); found != launch_placeholders().end())
    return found->second;

  std::vector<std::string> known = formats::keys_of(values_);
  for (const auto& [reference, word] : launch_placeholders()) known.push_back(reference);
  throw Error(where, fmt::format("unknown placeholder {{{}}}", name),
              fmt::format("for the braces themselves, write {{{{{}}}}}; otherwise {}", name,
                          formats::suggest(name, known)));
}

Word Placeholders::word(const Value& text, const std::string& variable) const {
  Word filled;
  for (std::string_view rest = text.text(); !rest.empty();) {
    if (const auto reference = variable.empty() ? std::nullopt : take_variable(rest, variable)) {
      filled += *reference;
    } else if (const auto escaped = leading_name(rest, "{{", "}}")) {
      filled += "{" + *escaped + "}";
      rest.remove_prefix(escaped->size() + 4);
    } else if (const auto name = leading_name(rest, "{", "}")) {
      filled += replacement(*name, text.where());
      rest.remove_prefix(name->size() + 2);
    } else {
      const std::size_t size = rest.starts_with("${") ? 2 : 1;  // The job expands `${NAME}`.
      filled += std::string(rest.substr(0, size));
      rest.remove_prefix(size);
    }
  }
  return filled;
}

std::vector<Word> Placeholders::words(const Value& line) const {
  std::vector<Word> result;
  const Value items = command_line(line);
  for (const Value& item : items.list()) {
    const auto name = leading_name(item.text(), "{", "}");
    const Value* whole = name && name->size() + 2 == item.text().size() ? lookup(*name) : nullptr;
    if (whole != nullptr && !whole->is_map()) {
      for (const Value& piece : formats::as_list(*whole)) result.emplace_back(piece.text());
    } else {
      result.push_back(word(item));
    }
  }
  return result;
}

}  // namespace runbench::suite
