#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runbench/plugin/error.hpp"

namespace runbench {

/// A YAML or JSON tree that remembers where each node was written. Maps keep their order, and
/// numbers keep their spelling, so `0.10` reaches a job as `0.10`.
///
/// An accessor that meets the wrong kind throws an `Error` that points at the node.
class Value {
 public:
  using List = std::vector<Value>;
  using Member = std::pair<std::string, Value>;
  using Map = std::vector<Member>;

  Value() = default;
  Value(std::string text) : kind_(Kind::string), text_(std::move(text)) {}
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(List items) : kind_(Kind::list), items_(std::move(items)) {}
  Value(Map members) : kind_(Kind::map), members_(std::move(members)) {}
  template <std::same_as<bool> Bool>
  Value(Bool flag) : kind_(Kind::boolean), text_(flag ? "true" : "false") {}
  template <std::integral Integer>
  Value(Integer number) requires(!std::same_as<Integer, bool>)
      : kind_(Kind::number), text_(std::to_string(number)) {}
  /// JSON has no non-finite numbers, so those become the strings "nan", "inf" and "-inf".
  Value(double number) : kind_(std::isfinite(number) ? Kind::number : Kind::string) {
    std::array<char, 32> buffer{};
    const bool whole = std::abs(number) < 1e15 && number == std::trunc(number);
    char* end =
        whole ? std::to_chars(buffer.begin(), buffer.end(), number, std::chars_format::fixed).ptr
              : std::to_chars(buffer.begin(), buffer.end(), number).ptr;
    text_ = std::isnan(number) ? "nan" : std::string(buffer.begin(), end);
  }

  /// Returns a number with the given spelling, which must be valid JSON.
  static Value numeral(std::string spelling) {
    Value value(std::move(spelling));
    value.kind_ = Kind::number;
    return value;
  }

  bool is_null() const { return kind_ == Kind::null; }
  bool is_boolean() const { return kind_ == Kind::boolean; }
  bool is_number() const { return kind_ == Kind::number; }
  bool is_string() const { return kind_ == Kind::string; }
  bool is_scalar() const { return is_boolean() || is_number() || is_string(); }
  bool is_list() const { return kind_ == Kind::list; }
  bool is_map() const { return kind_ == Kind::map; }

  /// Returns any scalar as it was written.
  const std::string& text() const {
    require(is_scalar(), "a single value");
    return text_;
  }

  /// Accepts true, false, yes, no, on, off, 1 and 0, in any letter case.
  std::optional<bool> if_boolean() const {
    std::string word = text_;
    for (char& c : word) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
    if (word == "false" || word == "no" || word == "off" || word == "0") return false;
    return std::nullopt;
  }
  bool boolean() const {
    const auto flag = if_boolean();
    require(flag.has_value(), "true or false");
    return *flag;
  }

  /// Returns a number, also from a string that spells one, or else nothing.
  std::optional<double> if_number() const { return convert<double>(); }
  double number() const {
    const auto number = convert<double>();
    require(number.has_value(), "a number");
    return *number;
  }
  std::int64_t integer() const {
    const auto number = convert<std::int64_t>();
    require(number.has_value(), "a whole number");
    return *number;
  }

  /// Null reads as an empty list or map.
  const List& list() const {
    require(is_list() || is_null(), "a list");
    return items_;
  }
  const Map& map() const {
    require(is_map() || is_null(), "a map");
    return members_;
  }

  /// Null becomes an empty list or map.
  List& edit_list() {
    list();
    kind_ = Kind::list;
    return items_;
  }
  Map& edit_map() {
    map();
    kind_ = Kind::map;
    return members_;
  }

  /// Returns the named member, or null.
  const Value& operator[](std::string_view key) const {
    static const Value absent;
    const Value* member = find(key);
    return member != nullptr ? *member : absent;
  }
  const Value* find(std::string_view key) const {
    for (const auto& [name, member] : map()) {
      if (name == key) return &member;
    }
    return nullptr;
  }

  /// Returns the named member, after appending it as null if it is new.
  Value& edit(std::string_view key) {
    for (auto& [name, member] : edit_map()) {
      if (name == key) return member;
    }
    return edit_map().emplace_back(key, Value()).second;
  }
  void set(std::string_view key, Value value) { edit(key) = std::move(value); }
  void erase(std::string_view key) {
    std::erase_if(edit_map(), [&](const Member& member) { return member.first == key; });
  }

  Location where() const { return where_ ? *where_ : Location{}; }
  /// Returns this value, marked as written at `location`.
  Value at(Location location) && {
    where_ = std::make_shared<const Location>(std::move(location));
    return std::move(*this);
  }

  /// Returns how a message names this value: 'abc', a list, a map or nothing.
  std::string quoted() const {
    if (is_scalar()) return "'" + text_ + "'";
    if (is_null()) return "nothing";
    return is_list() ? "a list" : "a map";
  }

  /// Compares kinds and spellings, not locations.
  friend bool operator==(const Value& a, const Value& b) {
    return a.kind_ == b.kind_ && a.text_ == b.text_ && a.items_ == b.items_ &&
           a.members_ == b.members_;
  }

 private:
  // A std::variant would be slow to compile, and causes false warnings in GCC 12.
  enum class Kind { null, boolean, number, string, list, map };

  void require(bool holds, const char* wanted) const {
    if (!holds) refuse(wanted);
  }
  [[noreturn]] void refuse(const char* wanted) const {
    throw Error(where(), std::string("expected ") + wanted + ", found " + quoted());
  }

  template <class Number>
  std::optional<Number> convert() const {
    const char* end = text_.data() + text_.size();
    Number number{};
    const auto [stop, status] = std::from_chars(text_.data(), end, number);
    return status == std::errc{} && stop == end ? std::optional(number) : std::nullopt;
  }

  Kind kind_ = Kind::null;
  std::string text_;
  List items_;
  Map members_;
  std::shared_ptr<const Location> where_;
};

}  // namespace runbench
