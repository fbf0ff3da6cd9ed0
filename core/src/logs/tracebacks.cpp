#include "logs/tracebacks.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "runbench/plugin/scanner.hpp"

namespace runbench::logs {
namespace {

using Role = TracebackLine::Role;
using TraceOrigin = TracebackLine::Origin;
using Link = TracebackLine::Link;

/// A stream is closed after this many lines of all processes, or this many of its own, that are not
/// part of a traceback.
constexpr std::uint64_t kLongestGap = 256;
constexpr int kMostOtherLines = 12;

struct Grammar {
  RE2 timestamp{R"((?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?)", RE2::Latin1};
  RE2 announcement{
      R"(^(.*?)(Exception ignored |Error in atexit\._run_exitfuncs|--- Logging error ---)"
      R"(|(?:Task|Future) exception was never retrieved|Exception in thread |Error executing job )"
      R"(|The above exception was the direct cause|During handling of the above exception))",
      RE2::Latin1};
  /// Python's own header, Rich's box, and IPython's header, which starts with the exception's name.
  RE2 header{R"(^(?:(.*?)(?:Original )?Traceback \(most recent call last\):\s*$)"
             R"(|(.*?)(?:╭|┌|\+-)(?:─|-)* Traceback \(most recent call last\) )"
             R"(|\w+ +Traceback \(most recent call last\)$))",
             RE2::Latin1};
  RE2 frame{R"re(^(.*?)[ >] File "([^"]*)"(?:, line \d+(?:, in (\S+).*)?)?\s*$)re", RE2::Latin1};
  RE2 entry_point{"|<module>|_run_module_as_main|_run_code|_bootstrap", RE2::Latin1};
  RE2 training_function{R"((?:\w*_)?(?:pre)?train(?:ing|er)?(?:_\w*)?|fit)", RE2::Latin1};
  RE2 library_file{R"(/lib(?:64)?/python|-packages/|(?:^|/)threading\.py$|^<)", RE2::Latin1};
  RE2 identifier{R"(^[A-Za-z_](?:[\w.]|<locals>)*\w(?::(?: |$)|\s*$))", RE2::Latin1};
  /// A dotted name, one in CamelCase, or a capitalised word that no number follows.
  RE2 class_name{
      R"(^(?:[\w<>]+\.|_?[A-Z]\w*[a-z]\w*[A-Z]|[A-Z]{2,}[a-z]|_?[A-Z][a-z]+(?:\s*$|:\s*$|: \D)))",
      RE2::Latin1};
  RE2 error_name{R"(^[\w.]*(?:Error|Exception)(?::|\s*$))", RE2::Latin1};
  RE2 group_summary{R"(\(\d+ sub-exceptions?\)\s*$)", RE2::Latin1};
};

const Grammar& grammar() {
  static const Grammar compiled;
  return compiled;
}

TraceOrigin origin_of_first_frame(std::string_view file, std::string_view function) {
  // multiprocessing prints the errors of its clean-up with no announcement, and goes on.
  if (function == "_run_finalizers" || file.ends_with("multiprocessing/resource_tracker.py"))
    return TraceOrigin::ignored;
  return RE2::FullMatch(function, grammar().entry_point) ? TraceOrigin::uncaught
                                                         : TraceOrigin::caught;
}

}  // namespace

std::vector<std::string> TracebackReader::keywords() {
  return {"Traceback (",       "File \"",         "Exception ignored",   "Error in atexit",
          "- Logging error -", "never retrieved", "Exception in thread", "Error executing job"};
}

TracebackLine TracebackReader::read(std::string_view line, std::int64_t number) {
  ++lines_read_;
  std::erase_if(streams_, [&](const Stream& stream) {
    return lines_read_ - stream.last_seen > kLongestGap || stream.other_lines >= kMostOtherLines;
  });
  line_ = line;
  RE2::Replace(&line_, grammar().timestamp, "");

  std::string prefix;
  std::string first;
  std::string second;
  if (RE2::PartialMatch(line_, grammar().frame, &prefix, &first, &second))
    return read_frame(prefix, first, second);
  if (RE2::PartialMatch(line_, grammar().header, &first, &second))
    return read_header(first + second);
  if (RE2::PartialMatch(line_, grammar().announcement, &prefix, &first))
    return announce(prefix, first);

  Stream* owner = nullptr;
  for (Stream& stream : streams_) {
    if (line_.starts_with(stream.prefix) &&
        (owner == nullptr || stream.prefix.size() > owner->prefix.size()))
      owner = &stream;
  }
  if (owner == nullptr) return {};
  // The timestamp that was removed may have been part of the message, and not of the prefix.
  const std::string_view text = line.starts_with(owner->prefix) ? line : std::string_view(line_);
  return read_text(*owner, text.substr(owner->prefix.size()), number);
}

/// A progress bar or a logger may put text before the first line of a traceback that the other
/// lines lack. So a stream in the `awaited` state also continues under the end of its prefix.
TracebackReader::Stream& TracebackReader::stream_at(std::string_view prefix,
                                                    Stream::State awaited) {
  const auto continues = [&](const Stream& stream) {
    return stream.state == awaited && stream.prefix.ends_with(prefix);
  };
  auto found = std::ranges::find(streams_, prefix, &Stream::prefix);
  if (found == streams_.end() || found->state != awaited) {
    if (const auto other = std::ranges::find_if(streams_, continues); other != streams_.end()) {
      Stream moved = std::move(*other);
      streams_.erase(other);
      std::erase_if(streams_, [&](const Stream& stream) { return stream.prefix == prefix; });
      found = streams_.insert(streams_.end(), std::move(moved));
    }
  }
  Stream& stream = found != streams_.end() ? *found : streams_.emplace_back();
  stream.prefix = prefix;
  stream.last_seen = lines_read_;
  stream.other_lines = 0;
  return stream;
}

TracebackLine TracebackReader::announce(std::string_view prefix, std::string_view announcement) {
  Stream& stream = stream_at(prefix, Stream::State::announced);
  stream.state = Stream::State::announced;
  if (scan::contains(announcement, "above exception")) {
    stream.link = announcement.starts_with("During") ? Link::context : Link::cause;
    ++stream.announced;
    return {Role::frame};
  }
  stream.link = Link::none;
  stream.origin = announcement == "Exception in thread "   ? TraceOrigin::thread
                  : announcement == "Error executing job " ? TraceOrigin::uncaught  // Hydra's.
                                                           : TraceOrigin::ignored;
  // Workers that write at the same time put their announcements on one line.
  for (auto rest = scan::after(line_, announcement); rest; rest = scan::after(*rest, announcement))
    ++stream.announced;
  return {Role::frame};
}

TracebackLine TracebackReader::read_header(std::string prefix) {
  constexpr std::string_view kGroup = "  + Exception Group ";
  const bool is_group = prefix.ends_with(kGroup);
  if (is_group) prefix.resize(prefix.size() - kGroup.size());
  Stream& stream = stream_at(prefix, Stream::State::announced);
  if (is_group) stream.prefix += "  | ";

  const bool is_announced = stream.announced > 0;
  if (is_announced) --stream.announced;
  if (!is_announced) stream.link = Link::none;
  const bool stays_harmless = is_announced && (stream.origin == TraceOrigin::ignored ||
                                               stream.origin == TraceOrigin::thread);
  const bool is_hydra = is_announced && stream.link == Link::none && !stays_harmless;
  if (!stays_harmless) stream.origin = TraceOrigin::uncaught;
  if (stream.link == Link::none) stream.first_line = 0;
  stream.state = is_hydra ? Stream::State::frames : Stream::State::header;
  stream.has_header = true;
  stream.file.clear();
  return {Role::frame};
}

TracebackLine TracebackReader::read_frame(std::string_view prefix, std::string_view file,
                                          std::string_view function) {
  Stream& stream = stream_at(prefix, Stream::State::header);
  const bool is_first = stream.state == Stream::State::header;
  if (!is_first && stream.state != Stream::State::frames) stream.has_header = false;
  stream.state = Stream::State::frames;
  if (is_first) stream.file = file;
  if (is_first && stream.origin == TraceOrigin::uncaught)
    stream.origin = origin_of_first_frame(file, function);
  if (stream.origin == TraceOrigin::thread && !RE2::PartialMatch(file, grammar().library_file))
    stream.origin = TraceOrigin::caught;
  // Whoever caught it, an exception that left a training function has ended the training.
  if (!is_first && stream.origin != TraceOrigin::ignored &&
      RE2::FullMatch(function, grammar().training_function))
    stream.origin = TraceOrigin::uncaught;
  return {.role = is_first ? Role::first_frame : Role::frame,
          .origin = stream.origin,
          .file = stream.file};
}

TracebackLine TracebackReader::read_text(Stream& stream, std::string_view text,
                                         std::int64_t number) {
  const auto as = [&](Role role) {
    return TracebackLine{role, stream.origin, stream.link, text, stream.first_line, stream.file};
  };
  if (stream.state == Stream::State::message) {
    ++stream.other_lines;
    return as(Role::message);
  }
  const bool is_error = RE2::PartialMatch(text, grammar().error_name);
  if (stream.state == Stream::State::announced) {
    // An exception that was raised in C has no traceback, and uses up its announcement.
    stream.other_lines =
        is_error && stream.announced == 1 ? kMostOtherLines : stream.other_lines + 1;
    return is_error ? as(Role::exception) : TracebackLine();
  }
  if (text.starts_with("  ") || text.starts_with("│") || text.starts_with("| ")) {
    stream.last_seen = lines_read_;
    return as(Role::frame);
  }
  // Frames with no header are those of a SyntaxError, or else a stack that the program printed.
  const bool is_name =
      is_error || (stream.has_header && RE2::PartialMatch(text, grammar().identifier));
  if (!is_name || !(is_error || RE2::PartialMatch(text, grammar().class_name))) {
    const bool is_next = stream.other_lines++ == 0;
    return is_name && is_next ? as(Role::possible_exception) : TracebackLine();
  }

  if (stream.first_line == 0 || stream.link == Link::none) stream.first_line = number;
  stream.other_lines = 0;
  stream.last_seen = lines_read_;
  if (stream.prefix.ends_with("| ") && RE2::PartialMatch(text, grammar().group_summary)) {
    // The members of a group follow two columns further in, each with or without a traceback.
    stream.prefix.insert(stream.prefix.size() - 2, "  ");
    stream.announced = 1;
  } else {
    stream.state = Stream::State::message;
  }
  return as(Role::exception);
}

}  // namespace runbench::logs
