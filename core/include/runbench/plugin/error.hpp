#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace runbench {

/// Where the user wrote something: a line of a file, or a flag or variable if `line` is 0.
struct Location {
  std::string source;
  int line = 0;

  /// Returns text such as "sweep.yaml:14" or "--steps", or an empty string.
  std::string text() const { return line > 0 ? source + ':' + std::to_string(line) : source; }
};

/// A problem that the user can fix. It gives the location, the offending value and the next step.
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
