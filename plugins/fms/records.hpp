// The dictionaries that the transformers Trainer prints, one for each logged step.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "runbench/plugin/scanner.hpp"

namespace runbench::fms {

struct Field {
  std::string_view name;
  Number number;
};

/// The numeric entries of one dictionary. Names point into the line that it came from.
struct Record {
  enum class Kind { step, evaluation, closing, other };

  std::vector<Field> fields;

  std::optional<Number> operator[](std::string_view name) const;
  Kind kind() const;
};

/// The Trainer's records in a line, whatever surrounds them. Numbers may be bare (transformers 4)
/// or quoted (5). A record that was cut short is left out.
std::vector<Record> records_in(std::string_view line);

}  // namespace runbench::fms
