// HTML and XML in which text stays text: a string is escaped unless it is already `Markup`.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace runbench::reports {

class Markup {
 public:
  Markup() = default;

  /// Safe between tags and in a quoted attribute. Control characters but the newline are spelled
  /// out, and invalid UTF-8 is replaced.
  static Markup text(std::string_view text);
  /// For what runbench itself wrote.
  static Markup verbatim(std::string source);

  const std::string& source() const { return source_; }
  bool empty() const { return source_.empty(); }

  Markup& operator+=(const Markup& more) {
    source_ += more.source_;
    return *this;
  }
  friend Markup operator+(Markup head, const Markup& tail) { return std::move(head += tail); }

 private:
  std::string source_;
};

/// What `markup` formats in place of an argument.
template <class T>
auto inert(const T& argument) {
  if constexpr (std::is_arithmetic_v<T>) {
    return argument;
  } else if constexpr (std::is_same_v<T, Markup>) {
    return argument.source();
  } else {
    return Markup::text(argument).source();
  }
}

/// Fills in a literal pattern as fmt does, escaping every argument that is text.
template <class... Arguments>
Markup markup(fmt::format_string<decltype(inert(std::declval<const Arguments&>()))...> pattern,
              const Arguments&... arguments) {
  return Markup::verbatim(fmt::format(pattern, inert(arguments)...));
}

}  // namespace runbench::reports
