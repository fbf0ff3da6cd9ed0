#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <climits>
#include <future>
#include <set>

#include "conformance/rules.hpp"
#include "suite/options.hpp"

namespace runbench::conformance {
namespace {

constexpr const char* kNeedsLogs = "name one or more sample logs after the plugin";

/// Makes parsers with the settings that `runbench parse` would give them.
class ParserSource {
 public:
  explicit ParserSource(const Subject& subject) : plugin_(subject.plugin) {
    const Reading reading =
        plugin_.reading(suite::options_for_reading(plugin_.description(), subject.config));
    const auto own = std::ranges::find(reading.parsers, plugin_.name(), &ParserChoice::plugin);
    if (own != reading.parsers.end()) settings_ = own->settings;
  }

  Transcript start() const { return Transcript(plugin_.parser(settings_)); }

  /// Parses the lines, `chunk_size` at a time, and then finishes.
  Transcript transcribe(std::span<const SampleLine> lines, std::size_t chunk_size = INT_MAX) const {
    Transcript transcript = start();
    for (std::size_t at = 0; at < lines.size(); at += chunk_size)
      transcript.parse(lines.subspan(at, std::min(chunk_size, lines.size() - at)));
    transcript.finish();
    return transcript;
  }

 private:
  const loader::LoadedPlugin& plugin_;
  Value settings_;
};

/// Returns why the parser cannot be tried on the logs, if it cannot.
SkipReason reason_to_skip(const Subject& subject) {
  if (SkipReason reason = refusal_of([&] { ParserSource(subject).start(); })) return reason;
  const SampleLog& log = subject.logs.front();
  if (log.is_synthetic && ParserSource(subject).transcribe(log.lines).metrics().reported.empty())
    return kNeedsLogs;
  return {};
}

void require_same(const SampleLog& log, const Transcript& first, const Transcript& second,
                  const std::string& difference, const std::string& hint) {
  const auto [ours, theirs] = std::ranges::mismatch(first.entries(), second.entries());
  const bool has_ours = ours != first.entries().end();
  const bool has_theirs = theirs != second.entries().end();
  if (!has_ours && !has_theirs) return;
  throw Error({log.name, static_cast<int>((has_ours ? ours : theirs)->line)},
              fmt::format("the parser gave {}, but {}, {}", has_ours ? ours->text : "nothing more",
                          difference, has_theirs ? theirs->text : "nothing more"),
              hint);
}

/// A race shows only now and then, so a short log is read many times.
void require_same_on_two_threads(const ParserSource& parsers, const SampleLog& log,
                                 const Transcript& alone) {
  constexpr std::size_t kEnoughLines = 5'000;
  const auto read_often = [&] {
    for (std::size_t done = 0; done < kEnoughLines; done += log.lines.size() + 1) {
      require_same(log, alone, parsers.transcribe(log.lines, 1),
                   "while another thread ran a parser", kKeepStateApart);
    }
  };
  std::future<void> other = std::async(std::launch::async, read_often);
  read_often();
  other.get();
}

constexpr const char* kDigits = "0123456789";

/// Returns the text with each run of digits replaced.
std::string with_numbers(std::string text, std::string_view replacement) {
  for (std::size_t at = text.find_first_of(kDigits); at != std::string::npos;
       at = text.find_first_of(kDigits, at + replacement.size())) {
    text.replace(at, text.find_first_not_of(kDigits, at) - at, replacement);
  }
  return text;
}

/// Returns the first line of each shape that gave a sample or an event.
std::vector<SampleLine> distinct_lines(const SampleLog& log, const Transcript& transcript) {
  constexpr std::size_t kMostShapes = 40;
  std::set<std::uint64_t> numbers;
  for (const TranscriptEntry& entry : transcript.entries()) numbers.insert(entry.line);
  std::set<std::string> shapes;
  std::vector<SampleLine> lines;
  for (const SampleLine& line : log.lines) {
    if (lines.size() == kMostShapes) break;
    if (numbers.contains(line.number) && shapes.insert(with_numbers(line.text, "0")).second)
      lines.push_back(line);
  }
  return lines;
}

/// Returns copies of the line that lack its end or its start, or have numbers that do not fit.
std::vector<std::string> damaged(const std::string& text) {
  constexpr std::size_t kMostCuts = 400;
  std::vector<std::string> versions;
  for (std::size_t at = 1; at < text.size(); at += 1 + text.size() / kMostCuts) {
    versions.push_back(text.substr(0, at));
    versions.push_back(text.substr(at));
  }
  for (const char* number : {"0", "-1", "nan", "N/A", "99999999999999999999999", "1e999"})
    versions.push_back(with_numbers(text, number));
  return versions;
}

void require_survival(const ParserSource& parsers, std::span<const SampleLine> lines,
                      const Location& where, const std::string& what) {
  try {
    Transcript detector = parsers.start();
    for (const SampleLine& line : lines) detector.detects(line);
    parsers.transcribe(lines);
  } catch (const Error& error) {
    throw Error(
        where, fmt::format("given {}, {}", what, error.what()),
        "a killed job leaves such text; skip what does not fit, as the scan:: functions do");
  }
}

}  // namespace

std::vector<SampleLine> ordinary_lines() {
  std::vector<SampleLine> lines;
  for (const char* text : {"Hello, world", " ", "42", "{}", "Traceback (most recent call last):",
                           "  File \"train.py\", line 12, in <module>", "WARNING: low on disk",
                           "2025-06-04 11:02:37 INFO starting", "\xff\xfe\x80 not UTF-8"}) {
    lines.push_back({text, lines.size() + 1});
  }
  lines.push_back({std::string(100'000, 'x'), lines.size() + 1});
  return lines;
}

Transcript start_parser(const Subject& subject) { return ParserSource(subject).start(); }

SkipReason reads_its_logs(const Subject& subject) {
  if (subject.logs.front().is_synthetic) return kNeedsLogs;
  if (SkipReason reason = reason_to_skip(subject)) return reason;
  const ParserSource parsers(subject);
  MetricNames names;
  for (const SampleLog& log : subject.logs) {
    MetricNames of_log = parsers.transcribe(log.lines).metrics();
    names.reported.merge(of_log.reported);
    names.described.merge(of_log.described);
  }
  require_correct_reported_names(subject, names);
  constexpr const char* kHint = "fix the parser, or add the log of a run that passed";
  for (const Metric& metric : subject.plugin.description().metrics) {
    if (metric.required && !names.reported.contains(metric.name))
      throw Error(fmt::format("no log gave the required metric '{}'", metric.name), kHint);
  }
  if (names.reported.empty()) throw Error("no log gave any sample", kHint);
  return {};
}

SkipReason detects_only_its_own(const Subject& subject) {
  if (SkipReason reason = refusal_of([&] { subject.plugin.parser({}); })) return reason;
  Transcript detector(subject.plugin.parser({}));
  for (const SampleLine& line : ordinary_lines()) {
    if (!detector.detects(line)) continue;
    throw Error(
        fmt::format("the parser claims the ordinary line '{:.60}'", line.text),
        "the plugin would take other plugins' logs; detect only text that no other format has");
  }
  require_no_runs_in_other_paths(subject);
  return {};
}

SkipReason parsers_share_nothing(const Subject& subject) {
  if (SkipReason reason = reason_to_skip(subject)) return reason;
  const ParserSource parsers(subject);
  for (const SampleLog& log : subject.logs) {
    const Transcript alone = parsers.transcribe(log.lines, 1);
    require_same(log, alone, parsers.transcribe(log.lines, 1), "the second time", kKeepStateApart);

    // The neighbour is half a log ahead, so whatever it leaves behind is wrong for this one.
    Transcript ours = parsers.start();
    Transcript neighbour = parsers.start();
    const std::size_t count = log.lines.size();
    for (std::size_t at = 0; at < count; ++at) {
      neighbour.parse({&log.lines[(at + count / 2) % count], 1});
      ours.parse({&log.lines[at], 1});
    }
    ours.finish();
    require_same(log, alone, ours, "beside another parser", kKeepStateApart);
    require_same_on_two_threads(parsers, log, alone);
  }
  return {};
}

SkipReason ignores_chunk_boundaries(const Subject& subject) {
  if (SkipReason reason = reason_to_skip(subject)) return reason;
  const ParserSource parsers(subject);
  for (const SampleLog& log : subject.logs) {
    const Transcript whole = parsers.transcribe(log.lines);
    for (const std::size_t size : std::array<std::size_t, 5>{1, 2, 3, 7, 64}) {
      require_same(log, whole, parsers.transcribe(log.lines, size),
                   fmt::format("with the lines fed {} at a time", size),
                   "a line is valid only until parse returns, so copy what you keep");
    }
  }
  return {};
}

SkipReason survives_damaged_logs(const Subject& subject) {
  if (SkipReason reason = reason_to_skip(subject)) return reason;
  const ParserSource parsers(subject);
  require_survival(parsers, {}, {}, "an empty log");
  require_survival(parsers, ordinary_lines(), {}, "ordinary text");
  for (const SampleLog& log : subject.logs) {
    for (const SampleLine& line : distinct_lines(log, parsers.transcribe(log.lines))) {
      for (const std::string& text : damaged(line.text)) {
        // The damaged line comes first, and again after the whole line has changed the state.
        const std::array<SampleLine, 3> lines{{{text, 1}, {line.text, 2}, {text, 3}}};
        require_survival(parsers, lines, {log.name, static_cast<int>(line.number)},
                         fmt::format("this line as '{:.200}'", text));
      }
    }
  }
  return {};
}

}  // namespace runbench::conformance
