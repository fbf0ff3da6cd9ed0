// Fills in `{name}` in a suite's commands, `env` and `cwd`. A value that fills a placeholder is
// never searched for further placeholders, so a parameter may hold any text.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "runbench/plugin/value.hpp"
#include "runbench/plugin/word.hpp"

namespace runbench::suite {

/// Returns the words of a command. A list stays as it is, and text is split as a shell splits it.
Value command_line(const Value& value);

/// Escapes the text's placeholders, so that filling it in returns the original text.
std::string without_placeholders(const std::string& text);

class Placeholders {
 public:
  /// `values` maps names to what they stand for. Each name that gets used is added to `used`.
  Placeholders(Value values, std::set<std::string>& used)
      : values_(std::move(values)), used_(used) {}

  /// Fills in one word. A list that fills a placeholder is joined with spaces. If the word is the
  /// value of a `variable`, it may also refer to others, as `$OTHER` or `${OTHER}`.
  Word word(const Value& text, const std::string& variable = "") const;

  /// Fills in a command. A word that is only a placeholder for a list becomes that list's words.
  std::vector<Word> words(const Value& line) const;

 private:
  Word replacement(const std::string& name, const Location& where) const;
  const Value* lookup(const std::string& name) const;

  Value values_;
  std::set<std::string>& used_;
};

}  // namespace runbench::suite
