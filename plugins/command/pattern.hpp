#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "runbench/plugin/value.hpp"

namespace re2 {
class RE2;
}

namespace runbench::command {

/// A user's regular expression.
class Pattern {
 public:
  enum class Groups { any, one };

  struct Match {
    std::string_view group;  ///< It is set only with `Groups::one`.
    std::size_t end = 0;
  };

  /// Throws an error that points at the value.
  Pattern(const Value& pattern, Groups groups);

  /// Returns the first match that starts at `from` or later.
  std::optional<Match> find(std::string_view line, std::size_t from = 0) const;
  /// Finds a word such as `nan` or `None` that stands where the group expects digits, and that
  /// therefore keeps the pattern from matching.
  std::optional<std::string_view> find_non_number(std::string_view line) const;
  const std::string& text() const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
  Groups groups_;
  std::string prefix_;  ///< Every match starts with this text.
};

}  // namespace runbench::command
