// Python's tracebacks, recognised by their structure and not by the names of their exceptions.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace runbench::logs {

/// The part that a line of a log plays in a traceback.
struct TracebackLine {
  enum class Role {
    none,
    first_frame,
    frame,               ///< A header, a later frame, source code or a chain's connecting sentence.
    exception,           ///< The line that names the exception.
    possible_exception,  ///< A word in that place which may also be another process's output.
    message,             ///< One of the few lines after the exception, which may be its message.
  };
  enum class Origin {
    uncaught,  ///< It starts at the program's entry point, or does not show where it starts.
    caught,    ///< The program logged it and went on, or it ended one of the program's threads.
    thread,    ///< It ended a library's own thread.
    ignored,   ///< Python said that it ignores the exception, as in a destructor.
  };
  enum class Link {
    none,
    cause,    ///< It was raised from the previous exception, with `raise ... from`.
    context,  ///< It was raised while the previous exception was being handled.
  };
  Role role = Role::none;
  Origin origin = Origin::uncaught;
  Link link = Link::none;
  std::string_view text;        ///< The line without its prefix.
  std::int64_t first_line = 0;  ///< The line of the first exception of the chain.
  std::string_view file;        ///< The file of the traceback's first frame.
};

/// Follows the tracebacks of any number of processes, whose lines may be interleaved. It tells the
/// processes apart by the prefix of their lines, such as `[rank3]: `, with any timestamp left out.
class TracebackReader {
 public:
  /// Returns words of which every line that can start a traceback contains one.
  static std::vector<std::string> keywords();

  /// Returns whether a traceback may be in progress, so that `read` needs every line.
  bool is_active() const { return !streams_.empty(); }

  /// The result's text is valid until the next call.
  TracebackLine read(std::string_view line, std::int64_t number);

 private:
  /// The output of one process.
  struct Stream {
    enum class State { announced, header, frames, message };
    std::string prefix;
    State state = State::announced;
    TracebackLine::Origin origin = TracebackLine::Origin::uncaught;
    TracebackLine::Link link = TracebackLine::Link::none;
    bool has_header = false;
    int announced = 0;  ///< The number of coming headers whose origin has been announced.
    int other_lines = 0;
    std::string file;
    std::int64_t first_line = 0;
    std::uint64_t last_seen = 0;
  };

  Stream& stream_at(std::string_view prefix, Stream::State awaited);
  TracebackLine announce(std::string_view prefix, std::string_view announcement);
  TracebackLine read_header(std::string prefix);
  TracebackLine read_frame(std::string_view prefix, std::string_view file,
                           std::string_view function);
  TracebackLine read_text(Stream& stream, std::string_view text, std::int64_t number);

  std::vector<Stream> streams_;
  std::string line_;
  std::uint64_t lines_read_ = 0;
};

}  // namespace runbench::logs
