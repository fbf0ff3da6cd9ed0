#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runbench/plugin/value.hpp"

namespace runbench::formats {

/// Parses a document. Python's bare NaN and Infinity read as the strings "nan" and "inf".
/// Errors name `source` and the line.
Value parse_json(std::string_view text, const std::string& source);
Value read_json(const std::filesystem::path& path);

/// Reads a file whose lists may be too long to keep. Each item of a list is offered to `take`, with
/// the keys that lead to the list, and is left out of the result if `take` returns true.
using ItemTaker = std::function<bool(std::span<const std::string_view> keys, const Value& item)>;
Value read_long_json(const std::filesystem::path& path, const ItemTaker& take);

/// Tells whether `read_json` would refuse this text for its size.
bool is_too_large_to_read(std::string_view json);

/// Returns the JSON value at the start of `text`, whatever follows it, if there is one.
std::optional<Value> parse_json_prefix(std::string_view text);

/// Returns indented JSON that is valid UTF-8 and ends in a newline.
std::string to_json(const Value& value);

/// Writes the same text as `to_json`, for a document that is given piece by piece.
class JsonWriter {
 public:
  explicit JsonWriter(std::function<void(std::string_view)> sink);
  ~JsonWriter();

  void value(const Value& value);
  void key(std::string_view name);
  void list(const std::function<void()>& write_items);
  void map(const std::function<void()>& write_members);

 private:
  struct State;
  void flush();

  std::function<void(std::string_view)> sink_;
  std::unique_ptr<State> state_;
};

/// Tells whether `text` is a JSON number that is not so large that readers refuse it.
bool is_json_number(std::string_view text);

}  // namespace runbench::formats
