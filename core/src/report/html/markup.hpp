// Builds HTML and XML. Every string is escaped unless it is already `Markup`.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace runbench::reports {

class Markup {
 public:
  Markup() = default;

  /// Escapes text for use between tags or in a quoted attribute. Control characters other than the
  /// newline are spelled out, and invalid UTF-8 is replaced.
  static Markup text(std::string_view text);
  /// Takes markup that runbench itself wrote, without escaping it.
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

/// Returns an argument of `markup` in the form in which it is inserted.
template <class T>
auto escaped(const T& argument) {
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
Markup markup(fmt::format_string<decltype(escaped(std::declval<const Arguments&>()))...> pattern,
              const Arguments&... arguments) {
  return Markup::verbatim(fmt::format(pattern, escaped(arguments)...));
}

}  // namespace runbench::reports
