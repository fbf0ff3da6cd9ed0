// The lines that NVIDIA's DLLogger writes, to its file or to the console, whatever the model.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runbench/plugin/scanner.hpp"

namespace runbench::tft {

struct Record {
  enum class Form { file, console };
  enum class Kind {
    step,      ///< `place` is a number, or several, as in "0,25,5".
    summary,   ///< The empty step, which closes a run.
    label,     ///< `place` is a word, such as PARAMETER.
    metadata,  ///< `place` names a metric, and `unit` is its unit.
  };
  struct Field {
    std::string key;
    std::optional<Number> number;  ///< Absent for any other kind of value.
    std::string text;              ///< The value, if it is a scalar but not a number.

    static Field from_text(std::string key, std::string_view value);
  };

  Form form = Form::file;
  Kind kind = Kind::label;
  std::string place;
  std::string unit;
  std::optional<double> elapsed;  ///< Seconds since the logger started.
  std::vector<Field> fields;

  bool has(std::string_view key) const;
  std::optional<Number> number(std::string_view key) const;
};

/// Reads any of these, after any prefix that a launcher added:
///
///     DLLL {"type": "LOG", "step": 12, "data": {"loss": 0.29}}
///     DLL 2023-04-03 10:00:13.98 - (0, 12) loss : 0.29  speed : 131.9 items/s
///     Step 12    | loss : 0.29 None items/s : 131.9 items/s
std::optional<Record> read_record(std::string_view line);

/// Whether the line starts as a record of the file does, even if it then breaks off.
bool opens_file_record(std::string_view line);

}  // namespace runbench::tft
