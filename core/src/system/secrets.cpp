#include "system/secrets.hpp"

#include <algorithm>
#include <utility>

#include "formats/credentials.hpp"
#include "formats/passwords.hpp"
#include "formats/text.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::system {
namespace {

/// A shorter value would match parts of unrelated words, so it is hidden only as a whole word.
constexpr std::size_t kShortestSearched = 6;

/// A hyphen, a slash or a dot between two letters joins them, as in `train.py` or `0.123`.
std::string without_word(std::string text, const std::string& word,
                         const Replacement& replacement) {
  const auto continues = [&](std::size_t next, std::size_t after) {
    const auto is_word = [&](std::size_t at) {
      return at < text.size() && scan::is_word(text[at]);
    };
    return is_word(next) || (is_word(after) && scan::contains("-./", text.substr(next, 1)));
  };
  for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at)) {
    const std::size_t end = at + word.size();
    const bool is_whole = !continues(end, end + 1) && (at == 0 || !continues(at - 1, at - 2));
    const std::string mark = is_whole ? replacement(word) : "";
    if (is_whole) text.replace(at, word.size(), mark);
    at += is_whole ? mark.size() : 1;
  }
  return text;
}

std::string hidden(const std::string& /*credential*/) { return std::string(formats::kHidden); }

/// A number in a list may be an argument, and so a password. Any other number is a setting.
void make_text_of_numbers(Value& tree, const std::function<bool(const std::string&)>& is_secret) {
  constexpr std::size_t kFewestDigits = 4;
  detail::for_each_node(tree, [&](Value& node) {
    if (!node.is_list()) return;
    for (Value& item : node.edit_list()) {
      if (item.is_number() && item.text().size() >= kFewestDigits && is_secret(item.text()))
        item = std::string(item.text());
    }
  });
}

Word with_references(const std::string& text, const std::string& name, const std::string& secret) {
  Word word;
  std::size_t start = 0;
  for (auto at = text.find(secret); at != std::string::npos; at = text.find(secret, start)) {
    word += Word(text.substr(start, at - start)) + Word::variable(name);
    start = at + secret.size();
  }
  return word + text.substr(start);
}

/// Returns whether the text has any of the marks that `Secrets::redacted` leaves.
bool may_be_redacted(const std::string& text) {
  return scan::contains(text, "${") || scan::contains(text, "...") ||
         scan::contains(text, formats::kHidden);
}

/// Returns the part of a scalar that its name, or the command before it, marks as a credential.
/// Unlike a credential in running text, it may hold blanks and quotes.
std::string_view marked_credential(std::string_view name, std::string_view before,
                                   std::string_view text) {
  const std::string_view password = formats::password_in(before, text);
  if (!password.empty()) return password;
  if (formats::is_credential(name, text)) return text;
  const std::size_t equals = text.find_first_of("= ");
  if (!text.starts_with('-') || equals == std::string_view::npos || text[equals] != '=') return {};
  const std::string_view value = text.substr(equals + 1);
  return formats::is_credential(text.substr(0, equals), value) ? value : "";
}

/// Recognises the name in `WANDB.API_KEY VALUE`, as yacs and similar libraries take a setting.
/// After a flag, a word in lower case is more likely a file, such as `server.key`.
bool names_secret_setting(const std::string& flag, const std::string& word) {
  if (!flag.empty() && word == formats::lower_case(word)) return false;
  return formats::run_length(word, "_.") == word.size() && scan::contains(word, ".") &&
         formats::secrecy_of(word.substr(word.rfind('.') + 1)) >= formats::Secrecy::likely;
}

/// Calls `visit(scalar, credential)` for each scalar of the tree, with its `marked_credential`.
/// A scalar's name is its key or its flag. `before` holds the earlier items of its list.
template <class Visit>
void for_each_scalar(Value& node, const Visit& visit, std::string_view name = {},
                     std::string_view before = {}) {
  if (node.is_scalar()) visit(node, marked_credential(name, before, node.text()));
  if (node.is_map()) {
    for (auto& [key, member] : node.edit_map()) for_each_scalar(member, visit, key, key);
  }
  if (!node.is_list()) return;
  std::string flag;
  std::string command;
  for (Value& item : node.edit_list()) {
    const std::string word = item.is_scalar() ? item.text() : "";
    const bool is_flag =
        item.is_string() && (word.starts_with('-') || names_secret_setting(flag, word));
    const bool is_flags_value = !flag.empty() && !item.is_map() && !word.starts_with("--");
    for_each_scalar(item, visit, is_flags_value ? flag : name, command);
    command += scan::contains(word, " ") ? '"' + word + "\" " : word + ' ';
    // A flag in the plural, such as `--api_keys`, may take several values.
    if (is_flag || (!flag.ends_with("keys") && !flag.ends_with("tokens")))
      flag = is_flag && !scan::contains(word, "=") ? word : "";
  }
}

}  // namespace

bool is_secret_name(std::string_view name) {
  return std::ranges::any_of(formats::words_of_name(name), [](const std::string& word) {
    return word == "token" || word == "key" || word == "password" || word == "secret";
  });
}

std::string with_references_replaced(std::string text, const Replacement& replacement) {
  static const std::string start = "${" + std::string(kCredentialPrefix);
  for (auto at = text.find(start); at != std::string::npos; at = text.find(start, at)) {
    const std::size_t end = text.find('}', at);
    if (end == std::string::npos) break;
    const std::string value = replacement(text.substr(at + 2, end - at - 2));
    text.replace(at, end + 1 - at, value);
    at += value.size();
  }
  return text;
}

Secrets::Secrets(const Environment& env) {
  for (const auto& [name, value] : env) {
    if (value.size() >= kShortestSearched && is_secret_name(name))
      variables_.emplace_back(name, value);
  }
  std::ranges::stable_sort(variables_, std::greater{},
                           [](const auto& entry) { return entry.second.size(); });
  for (const auto& [name, value] : variables_) known_.emplace_back(value, "${" + name + '}');
  for (const auto& [name, value] : env) learn(value, marked_credential(name, name, value));
}

Secrets Secrets::without_secret_variables() const {
  Secrets others = *this;
  others.variables_.clear();
  std::erase_if(others.known_, [](const auto& entry) { return entry.second != formats::kHidden; });
  return others;
}

void Secrets::learn(std::string_view text, std::string_view marked) {
  const auto add = [&](std::string_view value) {
    if (value.size() < kShortestSearched) {
      if (value.size() > 1 && !formats::is_harmless(value)) short_words_.emplace(value);
      return;
    }
    const auto place = std::ranges::find_if(known_, [&](const auto& entry) {
      return entry.first.size() < value.size() || entry.first == value;
    });
    if (place == known_.end() || place->first != value)
      known_.emplace(place, value, formats::kHidden);
  };
  std::vector<std::string_view> found = formats::credentials_in(text);
  found.push_back(marked);
  for (const std::string_view value : found) {
    add(value);
    add(scan::after(value, ":").value_or(""));  // The password of `user:password`.
  }
}

Secrets Secrets::with(const Value& tree) const {
  Secrets wider = *this;
  Value copy = tree;
  for_each_scalar(copy, [&](const Value& scalar, std::string_view marked) {
    wider.learn(scalar.text(), marked);
  });
  return wider;
}

Value Secrets::with_credentials_replaced(Value tree, const Replacement& replacement) const {
  const Secrets all = with(tree);
  make_text_of_numbers(tree,
                       [&](const std::string& text) { return all.short_words_.contains(text); });
  for_each_scalar(tree, [&](Value& scalar, std::string_view marked) {
    std::string_view rest = scalar.text();
    std::vector<std::string_view> found = formats::credentials_in(rest);
    found.insert(found.begin(), marked);
    for (const auto& [secret, mark] : all.known_) found.emplace_back(secret);
    std::erase_if(found, [&](auto value) { return value.empty() || !scan::contains(rest, value); });
    std::string text(found.empty() ? std::exchange(rest, {}) : "");
    while (!rest.empty()) {
      const auto next =
          std::ranges::find_if(found, [&](auto value) { return rest.starts_with(value); });
      text += next == found.end() ? std::string(1, rest.front()) : replacement(std::string(*next));
      rest.remove_prefix(next == found.end() ? 1 : next->size());
    }
    for (const std::string& word : all.short_words_) {
      if (scalar.is_string()) text = without_word(std::move(text), word, replacement);
    }
    if (text != scalar.text()) scalar = std::move(text);
  });
  return tree;
}

Word Secrets::concealed(const Word& word) const {
  Word result = word;
  for (const auto& [name, secret] : variables_) {
    Word next;
    for (const Word::Part& part : result.parts()) {
      next += part.kind == Word::Kind::text ? with_references(part.text, name, secret) : Word(part);
    }
    result = std::move(next);
  }
  return result;
}

Value Secrets::concealed_tree(Value tree) const {
  if (variables_.empty()) return tree;
  make_text_of_numbers(tree, [&](const std::string& text) {
    return std::ranges::any_of(variables_, [&](const auto& variable) {
      return variable.second == text && formats::is_credential(variable.first, text);
    });
  });
  detail::for_each_node(tree, [&](Value& node) {
    if (!node.is_string()) return;
    if (std::string safe = concealed(node.text()).shown(); safe != node.text())
      node = std::move(safe);
  });
  return tree;
}

std::string Secrets::redacted(const std::string& text) const {
  std::string safe = with_references_replaced(text, hidden);
  for (const auto& [secret, mark] : known_) safe = formats::replaced(std::move(safe), secret, mark);
  for (const auto& [secret, mark] : known_) {  // An excerpt of a long line may end inside one.
    for (std::size_t size = secret.size() - 1;
         size >= kShortestSearched && safe.find("...") != std::string::npos; --size) {
      safe = formats::replaced(std::move(safe), secret.substr(0, size) + "...", "...");
    }
  }
  for (const std::string& word : short_words_) safe = without_word(std::move(safe), word, hidden);
  return formats::without_credentials(safe);
}

Value Secrets::redacted_tree(Value tree) const {
  for_each_scalar(tree, [&](Value& scalar, std::string_view marked) {
    const std::string& text = scalar.text();
    if (!marked.empty()) {
      const auto start = static_cast<std::size_t>(marked.data() - text.data());
      scalar = std::string(text).replace(start, marked.size(), formats::kHidden);
    } else if (std::string safe = scalar.is_string() ? redacted(text) : text; safe != text) {
      scalar = std::move(safe);
    }
  });
  // A line of a package list that has no name is its own key.
  detail::for_each_node(tree, [](Value& node) {
    if (!node.is_map()) return;
    for (auto& [key, member] : node.edit_map()) key = formats::without_credentials(key);
  });
  return tree;
}

RunResult Secrets::redacted_run(RunResult run) const {
  for (std::string& warning : run.warnings) warning = redacted(warning);
  for (auto& [name, fact] : run.facts)
    fact = formats::is_credential(name, fact) ? std::string(formats::kHidden) : redacted(fact);
  run.reason = redacted(run.reason);
  if (run.failure) redact(*run.failure);
  return run;
}

void Secrets::redact(Failure& failure) const {
  failure.message = redacted(failure.message);
  failure.hint = redacted(failure.hint);
}

RunResult hidden_as_before(RunResult run, const RunResult& earlier) {
  if (std::ranges::any_of(earlier.warnings, may_be_redacted)) run.warnings = earlier.warnings;
  for (const auto& [name, fact] : earlier.facts) {
    if (run.facts.contains(name) && may_be_redacted(fact)) run.facts[name] = fact;
  }
  if (run.failure && earlier.failure && run.failure->file == earlier.failure->file &&
      run.failure->line == earlier.failure->line) {
    if (may_be_redacted(earlier.failure->message)) run.failure->message = earlier.failure->message;
    if (may_be_redacted(earlier.failure->hint)) run.failure->hint = earlier.failure->hint;
  }
  return run;
}

}  // namespace runbench::system
