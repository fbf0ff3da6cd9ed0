// `{name}` in a suite's commands, `env` and `cwd`. A value that fills a placeholder is never
// searched again, so a parameter may hold any text.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "runbench/plugin/value.hpp"
#include "runbench/plugin/word.hpp"

namespace runbench::suite {

/// A list of scalars: the value itself, or its text split as a shell would.
Value command_line(const Value& value);

/// The text with its braces escaped, so that filling it in gives it back.
std::string without_placeholders(const std::string& text);

class Placeholders {
 public:
  /// `values` maps names to what they stand for. Each name that gets used is added to `used`.
  Placeholders(Value values, std::set<std::string>& used)
      : values_(std::move(values)), used_(used) {}

  /// One word; a list that fills a placeholder is joined with spaces.
  Word word(const Value& text) const { return filled(text, ""); }

  /// The same for the value of the variable `name`, where `$OTHER` and `${OTHER}` also count.
  Word variable_value(const std::string& name, const Value& text) const {
    return filled(text, name);
  }

  /// A command line. A word that is just a placeholder for a list becomes that list's words.
  std::vector<Word> words(const Value& line) const;

 private:
  Word filled(const Value& text, const std::string& variable) const;
  Word replacement(const std::string& name, const Location& where) const;
  const Value* lookup(const std::string& name) const;

  Value values_;
  std::set<std::string>& used_;
};

}  // namespace runbench::suite
