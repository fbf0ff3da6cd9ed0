#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace runbench {

/// Where the user wrote something: a line of a file, or with no line, a flag or a variable.
struct Location {
  std::string source;
  int line = 0;

  /// "sweep.yaml:14", "--steps", or nothing.
  std::string text() const { return line > 0 ? source + ':' + std::to_string(line) : source; }
};

/// A fault that the user can mend: where it is, the offending value, and what to do next.
class __attribute__((visibility("default"))) Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, std::string hint = {})
      : std::runtime_error(message), hint_(std::move(hint)) {}
  Error(Location where, const std::string& message, std::string hint = {})
      : std::runtime_error(message), where_(std::move(where)), hint_(std::move(hint)) {}

  const Location& where() const { return where_; }
  const std::string& hint() const { return hint_; }

 private:
  Location where_;
  std::string hint_;
};

}  // namespace runbench
