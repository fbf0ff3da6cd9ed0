#include "instances.hpp"

#include <charconv>
#include <optional>

#include "runbench/plugin/scanner.hpp"

namespace runbench::graphcore {
namespace {

struct Tag {
  std::size_t begin = 0;
  std::size_t end = 0;
  int instance = 0;
};

/// A progress bar may have overwritten the tag's head, leaving as little as `3]<stderr>:`.
std::optional<Tag> first_tag(std::string_view line) {
  constexpr std::string_view kEither = "]<std";
  constexpr std::string_view kStdout = "]<stdout>:";
  constexpr std::string_view kStderr = "]<stderr>:";
  std::size_t tail = detail::find(line, kEither);
  while (tail != std::string_view::npos && !line.substr(tail).starts_with(kStdout) &&
         !line.substr(tail).starts_with(kStderr))
    tail = detail::find(line, kEither, tail + 1);
  if (tail == std::string_view::npos) return std::nullopt;

  const auto digits_before = [&](std::size_t end) {
    while (end > 0 && scan::is_digit(line[end - 1])) --end;
    return end;
  };
  Tag tag{.begin = digits_before(tail), .end = tail + kStdout.size()};
  std::from_chars(line.data() + tag.begin, line.data() + tail, tag.instance);
  if (line.substr(0, tag.begin).ends_with(',')) {
    const std::size_t job = digits_before(tag.begin - 1);
    if (line.substr(0, job).ends_with('[')) tag.begin = job - 1;
  }
  return tag;
}

}  // namespace

[[gnu::flatten]] std::vector<Piece> pieces_of(std::string_view line) {
  std::vector<Piece> pieces;
  int instance = 0;
  while (const std::optional<Tag> tag = first_tag(line)) {
    if (tag->begin > 0) pieces.push_back({line.substr(0, tag->begin), instance, true});
    instance = tag->instance;
    line.remove_prefix(tag->end);
  }
  if (!line.empty()) pieces.emplace_back() = {line, instance};
  return pieces;
}

}  // namespace runbench::graphcore
