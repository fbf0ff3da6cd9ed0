#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runbench/plugin/log_parser.hpp"

namespace runbench::command {

/// Reads the values of one metric, and keeps them all in one unit. That is the unit which the user
/// declared, or else the first unit of time or memory that the log prints.
class ValueReader {
 public:
  ValueReader(std::string metric, std::string unit);

  /// Reads `text`, which a pattern's group or a JSON key gave. `following` is the rest of the line
  /// if the pattern ends with its group, because the number or its unit may go on there.
  /// Returns nothing if the value is unreadable, and fails the run if its unit cannot be converted.
  std::optional<Number> read(std::string_view text, std::string_view following, Samples& out);

 private:
  void adopt_unit(std::string_view suffix, Samples& out);

  std::string metric_;
  std::string unit_;
  bool is_declared_;
  std::optional<std::string> first_suffix_;  ///< The first value's suffix, after conversion.
};

}  // namespace runbench::command
