// JSON for the plugin boundary. The SDK may not depend on a library, so it has its own writer.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "runbench/plugin/parsing/json.hpp"
#include "runbench/plugin/value.hpp"

namespace runbench::detail {

/// Bytes that are not UTF-8 pass through, as paths need.
inline void write_wire_string(std::string_view text, std::string& out) {
  out += '"';
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < 0x20) {
      out += {'\\', 'u', '0', '0', "01"[c >> 4], "0123456789abcdef"[c & 0xf]};
    } else {
      if (c == '"' || c == '\\') out += '\\';
      out += c;
    }
  }
  out += '"';
}

inline void write_wire(const Value& value, std::string& out) {
  if (value.is_string()) {
    write_wire_string(value.text(), out);
  } else if (value.is_list()) {
    out += '[';
    for (const Value& item : value.list()) {
      if (&item != value.list().data()) out += ',';
      write_wire(item, out);
    }
    out += ']';
  } else if (value.is_map()) {
    out += '{';
    for (const Value::Member& member : value.map()) {
      if (&member != value.map().data()) out += ',';
      write_wire_string(member.first, out);
      out += ':';
      write_wire(member.second, out);
    }
    out += '}';
  } else {
    out += value.is_null() ? "null" : value.text();
  }
}

inline std::string to_wire(const Value& value) {
  std::string out;
  write_wire(value, out);
  return out;
}

inline Value from_wire(std::string_view text) {
  if (std::optional<Value> tree = scan::parse_json(text)) return *std::move(tree);
  throw Error("malformed JSON at the plugin boundary: '" + std::string(text.substr(0, 40)) + "'");
}

/// Calls `visit` on a node and then on each of its descendants, in document order. Locations cross
/// the boundary as a list in this order, so that a plugin's errors point into the user's file.
template <class Visit>
void for_each_node(Value& node, Visit&& visit) {
  visit(node);
  if (node.is_list()) {
    for (Value& item : node.edit_list()) for_each_node(item, visit);
  } else if (node.is_map()) {
    for (Value::Member& member : node.edit_map()) for_each_node(member.second, visit);
  }
}

}  // namespace runbench::detail
