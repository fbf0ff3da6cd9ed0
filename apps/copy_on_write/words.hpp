// Lists of arguments and variables, which the library builds without a heap.
#pragma once

#include <alloca.h>

#include <cstddef>
#include <cstring>
#include <initializer_list>

#include "system/clone_links.hpp"

namespace runbench::copy_on_write {

using Strings = char* const*;

inline bool starts_with(const char* text, const char* prefix) {
  return std::strncmp(text, prefix, std::strlen(prefix)) == 0;
}

inline std::size_t count_of(Strings words) {
  std::size_t count = 0;
  while (words != nullptr && words[count] != nullptr) ++count;
  return count;
}

/// Returns the place of the first word after the program's name that the list has, or else the
/// count of the words.
inline std::size_t find_word(Strings argv, const char* list) {
  std::size_t place = 1;
  while (argv[place] != nullptr && !system::is_listed(list, argv[place])) ++place;
  return place;
}

/// Returns the value of the variable that starts with `prefix`, such as `PATH=`, or else null.
inline const char* value_in(Strings environment, const char* prefix) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (starts_with(*environment, prefix)) return *environment + std::strlen(prefix);
  }
  return nullptr;
}

/// Refers to a function that starts a program with the given arguments and environment. It lets
/// each source file keep its changed lists on its own stack while the program starts.
class Start {
 public:
  template <class Function>
  Start(const Function& function)  // NOLINT(*-explicit-*): it stands for the function.
      : function_(&function), call_([](const void* own, Strings argv, Strings environment) {
          return (*static_cast<const Function*>(own))(argv, environment);
        }) {}

  int operator()(Strings argv, Strings environment) const {
    return call_(function_, argv, environment);
  }

 private:
  const void* function_;
  int (*call_)(const void*, Strings, Strings);
};

/// Calls `call` with the joined texts.
int with_text(std::initializer_list<const char*> texts, auto call) {
  std::size_t size = 1;
  for (const char* text : texts) size += std::strlen(text);
  auto* joined = static_cast<char*>(alloca(size));
  char* end = joined;
  for (const char* text : texts) end = ::stpcpy(end, text);
  return call(joined);
}

/// Calls `call` with a list that has the added words before its word number `place`.
int with_words(Strings words, std::size_t place, const char* const* added, std::size_t count,
               auto call) {
  const std::size_t rest = count_of(words) - place;
  auto** all = static_cast<char**>(alloca((place + count + rest + 1) * sizeof(char*)));
  for (std::size_t i = 0; i < place; ++i) all[i] = words[i];
  for (std::size_t i = 0; i < count; ++i) all[place + i] = const_cast<char*>(added[i]);
  for (std::size_t i = 0; i < rest; ++i) all[place + count + i] = words[place + i];
  all[place + count + rest] = nullptr;
  return call(all);
}

/// Calls `call` with an environment in which the list that starts with `prefix`, such as `PATH=`,
/// has the item.
int with_item(Strings environment, const char* prefix, const char* item, auto call) {
  const std::size_t count = count_of(environment);
  std::size_t place = 0;
  while (place < count && !starts_with(environment[place], prefix)) ++place;
  const char* list = place < count ? environment[place] + std::strlen(prefix) : "";
  if (std::strstr(list, item) != nullptr) return call(environment);
  return with_text({prefix, list, *list == '\0' ? "" : ":", item}, [&](char* variable) {
    return with_words(environment, count, &variable, place < count ? 0 : 1, [&](char** changed) {
      changed[place] = variable;
      return call(changed);
    });
  });
}

}  // namespace runbench::copy_on_write
