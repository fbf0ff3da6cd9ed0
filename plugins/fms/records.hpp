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
  enum class Kind { step, step_without_loss, evaluation, closing, other };

  std::vector<Field> fields;
  std::string_view unreadable_loss;  ///< The text of a `loss` that is not a number, such as `None`.

  [[gnu::always_inline]] std::optional<Number> operator[](std::string_view name) const {
    for (const Field& field : fields) {
      if (field.name == name) return field.number;
    }
    return std::nullopt;
  }
  Kind kind() const;
};

/// Takes the Trainer's next record off the front of `line`, with whatever precedes it. Numbers may
/// be bare (transformers 4) or quoted (5). A record that was cut short is left out.
bool take_record(std::string_view& line, Record& record);

}  // namespace runbench::fms
