// JSON for the plugin boundary. The SDK may not depend on a library, and both ends are programs,
// so this is small and strict. Users' files are read elsewhere, with RapidJSON.
#pragma once

#include <array>
#include <charconv>
#include <string>
#include <string_view>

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

class WireReader {
 public:
  explicit WireReader(std::string_view text) : rest_(text) {}

  Value document() {
    Value whole = value(0);
    skip_blanks();
    require(rest_.empty());
    return whole;
  }

 private:
  static constexpr int kMaxDepth = 256;

  Value value(int depth) {
    require(depth < kMaxDepth);
    if (take("\"")) return string();
    if (take("[")) return list(depth);
    if (take("{")) return map(depth);
    if (take("null")) return {};
    if (take("true")) return true;
    if (take("false")) return false;
    const std::string_view spelling = rest_.substr(0, rest_.find_first_not_of("+-.0123456789eE"));
    require(!spelling.empty());
    rest_.remove_prefix(spelling.size());
    return Value::numeral(std::string(spelling));
  }

  Value list(int depth) {
    Value::List items;
    while (!take("]")) {
      require(items.empty() || take(","));
      items.push_back(value(depth + 1));
    }
    return items;
  }

  Value map(int depth) {
    Value::Map members;
    while (!take("}")) {
      require((members.empty() || take(",")) && take("\""));
      std::string key = string();
      require(take(":"));
      members.emplace_back(std::move(key), value(depth + 1));
    }
    return members;
  }

  std::string string() {
    std::string text;
    for (char c = next(); c != '"'; c = next()) {
      if (c != '\\') {
        text += c;
      } else if (c = next(); c == 'u') {
        append_utf8(code_point(), text);
      } else {
        const std::size_t escape = std::string_view("\"\\/bfnrt").find(c);
        require(escape != std::string_view::npos);
        text += "\"\\/\b\f\n\r\t"[escape];
      }
    }
    return text;
  }

  unsigned code_point() {
    const unsigned high = code_unit();
    if (high < 0xd800 || high > 0xdbff) return high;
    require(next() == '\\' && next() == 'u');
    return 0x10000 + ((high & 0x3ffU) << 10U) + (code_unit() & 0x3ffU);
  }

  unsigned code_unit() {
    const std::array digits{next(), next(), next(), next()};
    unsigned unit = 0;
    require(std::from_chars(digits.begin(), digits.end(), unit, 16).ptr == digits.end());
    return unit;
  }

  static void append_utf8(unsigned code, std::string& out) {
    unsigned tail = 0;
    for (const unsigned limit : {0x80U, 0x800U, 0x10000U}) tail += code >= limit ? 1 : 0;
    constexpr std::array kLead{0x00U, 0xc0U, 0xe0U, 0xf0U};
    out += static_cast<char>(kLead[tail] | (code >> (6 * tail)));
    while (tail-- > 0) out += static_cast<char>(0x80U | ((code >> (6 * tail)) & 0x3fU));
  }

  void skip_blanks() {
    while (!rest_.empty() && static_cast<unsigned char>(rest_.front()) <= ' ')
      rest_.remove_prefix(1);
  }

  bool take(std::string_view token) {
    skip_blanks();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  char next() {
    require(!rest_.empty());
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  void require(bool holds) const {
    if (!holds)
      throw Error("malformed JSON at the plugin boundary, before '" +
                  std::string(rest_.substr(0, 20)) + "'");
  }

  std::string_view rest_;
};

inline Value from_wire(std::string_view text) { return WireReader(text).document(); }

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
