// The lines that NVIDIA's DLLogger writes, to its file or to the console, whatever the model.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runbench/plugin/parsing/record.hpp"

namespace runbench::tft {

/// One call of the logger. Its fields point into the line.
struct Entry {
  enum class Form { file, console };
  enum class Kind {
    step,      ///< `place` is a number, or several, as in "0,25,5".
    summary,   ///< This is the empty step, which closes a run.
    label,     ///< `place` is a word, such as PARAMETER.
    metadata,  ///< `place` names a metric, and `fields` describe it.
  };

  Form form = Form::file;
  Kind kind = Kind::label;
  std::string place;
  std::optional<Number> elapsed;  ///< The seconds since the logger started.
  scan::Record fields;

  bool is_measurement() const { return kind == Kind::step || kind == Kind::summary; }
};

/// Reads any of these, after any prefix that a launcher added, and returns whether it found one:
///
///     DLLL {"type": "LOG", "step": 12, "data": {"loss": 0.29}}
///     DLL 2023-04-03 10:00:13.98 - (0, 12) loss : 0.29  speed : 131.9 items/s
///     Step 12    | loss : 0.29 None items/s : 131.9 items/s
bool read_entry(std::string_view line, Entry& entry);

/// Whether the line starts as an entry of the file does, even if it then breaks off.
bool opens_file_entry(std::string_view line);

}  // namespace runbench::tft
