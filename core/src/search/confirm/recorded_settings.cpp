#include "search/confirm/recorded_settings.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "formats/credentials.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "runbench/plugin/scanner.hpp"
#include "suite/config.hpp"

namespace runbench::search {
namespace {

constexpr const char* kBlanks = " \t";

/// Returns the word with `0` in place of its number, if it is one, as in `1e-3`, `--lr=0.1` or
/// `8';`.
std::string without_number(std::string word) {
  static const RE2 number(R"(^(['"]?(?:[\w.-]+=)?)-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(['";,]*)$)");
  RE2::Replace(&word, number, R"(\10\2)");
  return word;
}

/// Returns whether the word is a number, a flag or a name such as `bf16`. It then holds no path, no
/// address and no syntax of a shell.
bool is_plain_word(const std::string& word) {
  static const RE2 plain(R"(--[\w.-]+|(?:[\w.-]+=)?[\w,+-]*)");
  return RE2::FullMatch(without_number(word), plain);
}

std::vector<std::string> words_in(Value tree) {
  std::vector<std::string> words;
  detail::for_each_node(tree, [&](const Value& node) {
    if (!node.is_scalar()) return;
    for (std::string& word : formats::split_list(node.text(), kBlanks))
      words.push_back(without_number(std::move(word)));
  });
  return words;
}

/// Returns whether the key says what runs or where it runs. Planning already acts on some of these.
bool chooses_programs(std::string_view key) {
  using suite::Config, suite::Policy, suite::key_of;
  const std::set keys{
      key_of(&Config::plugin),     key_of(&Config::setup), key_of(&Config::wrap),
      key_of(&Config::python),     key_of(&Config::cwd),   key_of(&Config::slurm),
      key_of(&Config::ssh_config), key_of(&Policy::slurm), key_of(&Policy::devices)};
  return keys.contains(key);
}

[[noreturn]] void refuse_setting(const std::string& name) {
  throw Error(fmt::format(
      "its setting '{}' differs in more than numbers and plain words, and runbench runs no other "
      "command from a baseline or a history",
      name));
}

/// Some variables name a program, so one that the suite no longer sets must be a number or a
/// switch.
void check_recorded_value(const std::string& name, const Value& described, const Value& recorded) {
  const std::vector<std::string> known = words_in(described);
  for (const std::string& word : words_in(recorded)) {
    if (scan::contains(word, formats::kHidden))
      throw Error(fmt::format("a credential was removed from its setting '{}'", name));
    const bool is_new_variable =
        described.is_null() &&
        name.starts_with(std::string(suite::key_of(&suite::Config::env)) + '.');
    const bool is_harmless =
        is_new_variable ? Value(word).if_boolean().has_value() : is_plain_word(word);
    if (!is_harmless && std::ranges::count(known, word) == 0) refuse_setting(name);
  }
}

/// `prefix` is the name of the map, followed by a dot.
void restore_members(Value& map, const Value& described, const Value& recorded,
                     const std::string& prefix) {
  std::vector<std::string> keys = formats::keys_of(described);
  for (const auto& [key, value] : recorded.map()) {
    if (described.find(key) == nullptr) keys.push_back(key);
  }
  for (const std::string& key : keys) {
    const Value& now = described[key];
    const Value& then = recorded[key];
    const bool is_in_both = described.find(key) != nullptr && recorded.find(key) != nullptr;
    if (is_in_both && formats::differences(then, now).empty()) continue;
    if (prefix.empty() && chooses_programs(key))
      throw Error(fmt::format("it ran with another '{}'", key));
    if (recorded.find(key) == nullptr) {
      map.erase(key);
    } else if (then.is_map() && (now.is_map() || now.is_null())) {
      restore_members(map.edit(key), now, then, prefix + key + '.');
    } else {
      check_recorded_value(prefix + key, now, then);
      map.set(key, then);
    }
  }
}

/// Returns the words of the command that may decide what it executes. It leaves out numbers, long
/// flags, and the plain words that are arguments of a script. Any other word, also one that comes
/// before a further script, could be the program that a launcher starts.
std::vector<std::string> program_words(const Command& command) {
  std::vector<std::string> words;
  for (const Word& argument : command.argv) {
    for (std::string& word : formats::split_list(argument.shown(), kBlanks))
      words.push_back(without_number(std::move(word)));
  }
  std::size_t first_argument = words.size();
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i].ends_with(".py") || words[i].ends_with(".sh") || (i > 0 && words[i - 1] == "-m"))
      first_argument = i + 1;
    if (words[i].find_first_of(";&|(`\n") != std::string::npos) first_argument = words.size();
  }
  std::vector<std::string> kept{command.host, command.cwd.shown()};
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool may_vary = i >= first_argument || words[i] == "0" || words[i].starts_with("--");
    if (!may_vary || !is_plain_word(words[i])) kept.push_back(words[i]);
  }
  return kept;
}

}  // namespace

Value with_checkout_moved(Value tree, const std::string& from, const std::string& to) {
  if (from == to || from.size() < 2) return tree;
  detail::for_each_node(tree, [&](Value& node) {
    if (node.is_string())
      node = node.text() == from ? to : formats::replaced(node.text(), from + '/', to + '/');
  });
  return tree;
}

Value with_recorded_settings(Value document, const Value& described, const Value& recorded) {
  restore_members(document, described, recorded, "");
  return document;
}

void check_same_programs(const Plan& recorded, const Plan& current) {
  if (recorded.hosts != current.hosts ||
      !std::ranges::equal(recorded.commands, current.commands, {}, program_words, program_words)) {
    throw Error(
        "its settings would run other programs than the suite does, and runbench runs no other "
        "command from a baseline or a history");
  }
}

}  // namespace runbench::search
