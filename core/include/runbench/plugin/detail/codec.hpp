// Converts structs to and from `Value`, from one declaration of their fields.
//
// A struct takes part through `void fields(Io& io, T& self)`, which calls `io("key", self.member)`
// for each member; the macros below write those calls. An enum takes part through `names(T)`, its
// spellings in order. Decoding ignores unknown keys and leaves absent members at their defaults,
// which is how documents grow. `catch_all(T)` may give the enum value for an unknown spelling.
#pragma once

#include <array>
#include <concepts>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "runbench/plugin/value.hpp"
#include "runbench/plugin/word.hpp"

/// Within `fields`, lists up to 18 members whose keys are their own names.
#define RUNBENCH_MEMBERS(...) RUNBENCH_RESCAN(RUNBENCH_EACH(__VA_ARGS__)) void()
/// Defines `fields` for a struct in which every key is the name of its member.
#define RUNBENCH_FIELDS(Type, ...)                                                           \
  void fields(auto& io, std::type_identity_t<Type>& self) { RUNBENCH_MEMBERS(__VA_ARGS__); } \
  static_assert(true)

// A macro cannot call itself, so each rescan of the text expands one more member.
#define RUNBENCH_EACH(name, ...) \
  io(#name, self.name);          \
  __VA_OPT__(RUNBENCH_EACH_AGAIN RUNBENCH_PARENTHESES(__VA_ARGS__))
#define RUNBENCH_EACH_AGAIN() RUNBENCH_EACH
#define RUNBENCH_PARENTHESES ()
#define RUNBENCH_RESCAN(...) RUNBENCH_SCAN(RUNBENCH_SCAN(RUNBENCH_SCAN(RUNBENCH_SCAN(__VA_ARGS__))))
#define RUNBENCH_SCAN(...) RUNBENCH_SAME(RUNBENCH_SAME(RUNBENCH_SAME(__VA_ARGS__)))
#define RUNBENCH_SAME(...) __VA_ARGS__

namespace runbench::detail {

/// The first argument of `names`, so that lookup finds overloads declared after this header.
struct Spelling {};

constexpr auto names(Spelling /*tag*/, Word::Kind /*kind*/) {
  return std::array{"text",     "run_dir",   "result_dir", "port",        "devices",
                    "variable", "path_tail", "node_rank",  "master_addr", "fact"};
}

template <class Enum>
std::string name_of(Enum value) {
  return names(Spelling{}, value).at(static_cast<std::size_t>(value));
}

template <class T>
Value encode(const T& self);
template <class T>
T decode(const Value& value);

struct Writer {
  Value::Map members;
  template <class T>
  void operator()(const char* key, const T& member) {
    members.emplace_back(key, encode(member));
  }
};

struct Reader {
  const Value& map;
  template <class T>
  void operator()(const char* key, T& member) const {
    if (const Value& value = map[key]; !value.is_null()) member = decode<T>(value);
  }
};

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

using Bounds = std::array<double, 2>;

/// Returns a string, or if the word has references, a list of strings and `{ref, name}`.
inline Value encode_word(const Word& word) {
  Value::List parts;
  for (const auto& [kind, text] : word.parts()) {
    if (kind == Word::Kind::text) {
      parts.emplace_back(text);
    } else {
      parts.emplace_back(Value::Map{{"ref", name_of(kind)}});
      if (!text.empty()) parts.back().set("name", text);
    }
  }
  if (parts.empty()) return "";
  return parts.size() == 1 && parts[0].is_string() ? parts[0] : Value(std::move(parts));
}

inline Word decode_word(const Value& value) {
  if (value.is_scalar()) return value.text();
  Word word;
  for (const Value& part : value.list()) {
    word += part.is_scalar() ? Word(part.text())
                             : Word(Word::Part{decode<Word::Kind>(part["ref"]),
                                               part["name"].is_null() ? "" : part["name"].text()});
  }
  return word;
}

template <class Enum>
Enum decode_enum(const Value& value) {
  std::string known;
  int index = 0;
  for (const char* name : names(Spelling{}, Enum{})) {
    if (value.text() == name) return static_cast<Enum>(index);
    known += (index++ == 0 ? "" : ", ") + std::string(name);
  }
  if constexpr (requires { catch_all(Spelling{}, Enum{}); }) return catch_all(Spelling{}, Enum{});
  throw Error(value.where(), "unknown value " + value.quoted(), "use one of: " + known);
}

template <class T>
Value encode(const T& self) {
  if constexpr (std::is_enum_v<T>) {
    return name_of(self);
  } else if constexpr (std::same_as<T, Word>) {
    return encode_word(self);
  } else if constexpr (is_a<T, std::optional>) {
    return self ? encode(*self) : Value();
  } else if constexpr (is_a<T, std::vector> || std::same_as<T, Bounds>) {
    Value::List items;
    items.reserve(self.size());
    for (const auto& item : self) items.push_back(encode(item));
    return items;
  } else if constexpr (is_a<T, std::map>) {
    Value::Map members;
    members.reserve(self.size());
    for (const auto& [key, member] : self) members.emplace_back(key, encode(member));
    return members;
  } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string> ||
                       std::same_as<T, Value>) {
    return self;
  } else {
    Writer writer;
    fields(writer, const_cast<T&>(self));  // NOLINT(*-const-cast): a Writer only reads.
    return std::move(writer.members);
  }
}

template <class T>
T decode(const Value& value) {
  if constexpr (std::is_enum_v<T>) {
    return decode_enum<T>(value);
  } else if constexpr (std::same_as<T, Word>) {
    return decode_word(value);
  } else if constexpr (is_a<T, std::optional>) {
    return value.is_null() ? T() : T(decode<typename T::value_type>(value));
  } else if constexpr (std::same_as<T, Bounds>) {
    if (value.list().size() != 2) throw Error(value.where(), "expected a low and a high bound");
    return {value.list()[0].number(), value.list()[1].number()};
  } else if constexpr (is_a<T, std::vector>) {
    T items;
    for (const Value& item : value.list()) items.push_back(decode<typename T::value_type>(item));
    return items;
  } else if constexpr (is_a<T, std::map>) {
    T members;
    for (const auto& [key, member] : value.map()) {
      members.emplace(key, decode<typename T::mapped_type>(member));
    }
    return members;
  } else if constexpr (std::same_as<T, bool>) {
    return value.boolean();
  } else if constexpr (std::integral<T>) {
    return static_cast<T>(value.integer());
  } else if constexpr (std::floating_point<T>) {
    return value.number();
  } else if constexpr (std::same_as<T, std::string>) {
    return value.text();
  } else if constexpr (std::same_as<T, Value>) {
    return value;
  } else {
    T self;
    Reader reader{value};
    fields(reader, self);
    return self;
  }
}

}  // namespace runbench::detail
