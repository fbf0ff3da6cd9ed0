#include "store/excerpt.hpp"

#include <deque>

#include "formats/unicode.hpp"
#include "logs/line_splitter.hpp"
#include "store/run_directory.hpp"
#include "store/stored_document.hpp"

namespace runbench::store {
namespace fs = std::filesystem;
namespace {

constexpr const char* kExcerptFile = "excerpt.json";
constexpr std::size_t kExcerptLines = 16;
constexpr std::int64_t kLinesAfterCause = 4;
constexpr std::size_t kLongestLogLine = 400;

std::deque<LogLine> lines_up_to(const fs::path& log, std::int64_t last) {
  std::deque<LogLine> recent;
  logs::for_each_line(log, [&](std::string_view text, std::int64_t number) {
    if (number > last) return false;
    // A progress bar redraws one line many times, and only its last version is kept.
    if (recent.empty() || recent.back().number != number) recent.push_back({number});
    recent.back().text = text;
    if (recent.size() > kExcerptLines) recent.pop_front();
    return true;
  });
  return recent;
}

}  // namespace

std::vector<LogLine> read_excerpt(const Failure& failure, const system::Secrets& secrets) {
  std::deque<LogLine> lines;
  try {
    const fs::path file = as_kept(failure.file);
    if (failure.file == "-" || !fs::is_regular_file(file)) return {};
    lines = lines_up_to(file, failure.line > 0 ? failure.line + kLinesAfterCause : INT64_MAX);
  } catch (const std::runtime_error&) {
    return {};
  }
  for (LogLine& line : lines)
    line.text =
        formats::shortened(formats::valid_utf8(secrets.redacted(line.text)), kLongestLogLine);
  return {lines.begin(), lines.end()};
}

void keep_excerpt(const fs::path& root, const RunResult& run, const system::Secrets& secrets) {
  if (!run.failure || run.failure->file.empty() || run.directory.empty()) return;
  Failure failure = *run.failure;
  failure.file = root / failure.file;
  Value::List lines;
  for (const auto& [number, text] : read_excerpt(failure, secrets))
    lines.emplace_back(Value::Map{{"number", number}, {"text", text}});
  write_document(root / run.directory / kExcerptFile,
                 Value(Value::Map{{"line", failure.line}, {"lines", std::move(lines)}}));
}

std::vector<LogLine> kept_excerpt(const fs::path& run_directory, const Failure& failure) {
  try {
    const Value kept = read_versioned(run_directory / kExcerptFile);
    if (kept["line"].integer() != failure.line) return {};
    // Release 0.1 hid only the values of secret variables.
    const system::Secrets secrets = secrets_in(RunDirectory(run_directory, ".").plan());
    std::vector<LogLine> lines;
    for (const Value& line : kept["lines"].list())
      lines.push_back({line["number"].integer(), secrets.redacted(line["text"].text())});
    return lines;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace runbench::store
