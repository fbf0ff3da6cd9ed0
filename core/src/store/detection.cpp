#include "store/detection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "formats/files.hpp"
#include "logs/line_splitter.hpp"
#include "runbench/plugin/scanner.hpp"
#include "suite/options.hpp"

namespace runbench::store {
namespace fs = std::filesystem;
namespace {

/// Detection reads this much of a log once a parser of at least normal priority has recognised it.
constexpr std::size_t kUsualPreview = std::size_t{256} << 10U;
/// Until then it reads on, since a job may print a lot before the first line of its own format.
constexpr std::size_t kLongestPreview = logs::kLongestPeek;

struct Candidate {
  explicit Candidate(const loader::LoadedPlugin& asked) : plugin(&asked) {
    try {
      if (asked.info().parser) parser = asked.parser({});
    } catch (const Error&) {
      return;  // A parser that needs settings takes no part in detection.
    }
  }

  Priority priority() const {
    return has_signature ? Priority::high : plugin->description().priority;
  }

  void count(loader::Lines lines) {
    const int recognised = parser ? parser->detect(lines) : 0;
    recognised_lines += recognised;
    for (const std::string& signature : plugin->description().signatures) {
      has_signature = has_signature ||
                      (recognised > 0 && std::ranges::any_of(lines, [&](const runbench_line& line) {
                         return scan::contains({line.text.data, line.text.size}, signature);
                       }));
    }
  }

  const loader::LoadedPlugin* plugin;
  std::optional<loader::Parser> parser;
  int recognised_lines = 0;
  bool has_signature = false;
};

bool is_own_document(const fs::path& path) {
  if (!fs::is_regular_file(path)) return false;
  const std::string head = formats::read_head(path, 4096);
  const bool is_json =
      head.find_first_not_of(" \t\r\n") == head.find('{') || path.extension() == ".json";
  const bool has_version = scan::field(head, R"("format":)") || scan::contains(head, R"("cases":)");
  return is_json && has_version;
}

/// A plugin that looked into a pipe would use up its contents.
bool can_be_read_twice(const fs::path& path) {
  return fs::is_regular_file(path) || fs::is_directory(path);
}

/// `FILE/NAME` may stand for one of the runs in a file.
std::optional<Detection> find_saved_runs(Candidate& candidate, const fs::path& path) {
  if (!candidate.parser || !(can_be_read_twice(path) || fs::is_regular_file(path.parent_path())))
    return std::nullopt;
  std::optional<SavedRuns> runs = candidate.parser->find_runs(path);
  return runs ? std::optional(Detection{candidate.plugin, *std::move(runs)}) : std::nullopt;
}

/// Offers the path to the plugin's reporters, and then to its parser.
std::optional<Detection> detect_whole(Candidate& candidate, const fs::path& path,
                                      const suite::Config& config) {
  if (!can_be_read_twice(path)) return find_saved_runs(candidate, path);
  const loader::LoadedPlugin& plugin = *candidate.plugin;
  for (const std::string& format : plugin.info().formats) {
    auto results =
        plugin.read(format, path, suite::options_for_reading(plugin.description(), config));
    if (!results) continue;
    if (results->origin.empty()) results->origin = format;
    return Detection{&plugin, *std::move(results)};
  }
  return find_saved_runs(candidate, path);
}

/// Adds the lines to each candidate's count, and returns the leading candidate if there is one.
const Candidate* count_lines(std::vector<Candidate>& candidates, loader::Lines lines) {
  const Candidate* leader = nullptr;
  for (Candidate& candidate : candidates) {
    try {
      candidate.count(lines);
    } catch (const Error&) {
      candidate.parser.reset();  // A parser that throws must not hide the formats of the others.
    }
    const auto score = [](const Candidate& one) {
      return std::pair(one.priority(), one.recognised_lines);
    };
    if (candidate.recognised_lines > 0 && (leader == nullptr || score(candidate) > score(*leader)))
      leader = &candidate;
  }
  return leader;
}

/// `bytes_after(n)` gives the log's next bytes after its first n.
template <class Read>
const Candidate* detect_lines(std::vector<Candidate>& candidates, Read bytes_after) {
  logs::LineSplitter splitter;
  for (std::size_t seen = 0, limit = kLongestPreview; seen < limit;) {
    const std::string_view bytes = bytes_after(seen);
    if (bytes.empty()) break;
    seen += bytes.size();
    const Candidate* leader = count_lines(candidates, splitter.feed(bytes));
    if (leader != nullptr && leader->priority() != Priority::low) limit = kUsualPreview;
  }
  return count_lines(candidates, splitter.finish(true));
}

Detection detect_among_all(const fs::path& path, const suite::Config& config,
                           loader::Catalog& catalog) {
  catalog.load_all();
  std::vector<Candidate> candidates;
  for (const loader::LoadedPlugin& plugin : catalog.loaded()) candidates.emplace_back(plugin);

  std::optional<logs::LogFile> log;  // It is opened only once its lines can decide.
  const Candidate* leader = nullptr;
  for (const Priority priority : {Priority::high, Priority::normal, Priority::low}) {
    bool has_parser = false;
    for (Candidate& candidate : candidates) {
      if (candidate.priority() != priority) continue;
      if (auto whole = detect_whole(candidate, path, config)) return *std::move(whole);
      has_parser |= candidate.parser.has_value();
    }
    if (has_parser && !log && !fs::is_directory(path)) {
      log.emplace(logs::LogFile::saved(path));
      leader = detect_lines(candidates,
                            [&](std::size_t seen) { return log->peek(seen + 1).substr(seen); });
    }
    if (leader != nullptr && leader->priority() >= priority)
      return {leader->plugin, *std::move(log)};
  }
  if (fs::is_directory(path)) return {};
  if (log && log->peek(1).empty()) throw Error(fmt::format("'{}' is empty", path.string()));
  throw Error(fmt::format("no plugin recognises the format of '{}'", path.string()),
              "it has no training loss or speed under a usual name; name the field with --field "
              "loss=NAME, give a pattern with --metric, or see 'runbench plugins'");
}

/// `--parser` and `--field` select a plugin that reads only lines. The path then goes to a plugin
/// that reads it as a whole, if that is the parser that was named, and has the other options.
std::optional<Detection> detect_borrowed(const fs::path& path, const suite::Config& config,
                                         loader::Catalog& catalog) {
  const Value& parser = config.options[kParserOption];
  if (parser.is_null() && config.options["fields"].is_null()) return std::nullopt;
  catalog.load_all();
  for (const loader::LoadedPlugin& plugin : catalog.loaded()) {
    const Description& about = plugin.description();
    const auto suits = [&](const Value::Member& option) {
      if (option.first != kParserOption)
        return std::ranges::count(about.options, option.first, &Option::name) > 0;
      return parser == about.name || std::ranges::count(about.trainers, parser.text()) > 0;
    };
    if (plugin.info().launcher || !std::ranges::all_of(config.options.map(), suits)) continue;
    Candidate candidate(plugin);
    if (auto runs = find_saved_runs(candidate, path)) return runs;
  }
  return std::nullopt;
}

}  // namespace

Detection detect_format(const fs::path& path, const suite::Config& config,
                        loader::Catalog& catalog) {
  if (is_own_document(path)) return {.content = OwnDocument()};
  if (config.plugin.is_null()) return detect_among_all(path, config, catalog);
  Candidate named(catalog.load_named_by(config.plugin));
  if (auto whole = detect_whole(named, path, config)) return *std::move(whole);
  if (auto whole = detect_borrowed(path, config, catalog)) return *std::move(whole);
  if (fs::is_directory(path)) return {};
  return {named.plugin, logs::LogFile::saved(path)};
}

const loader::LoadedPlugin* detect_log(logs::LogFile& log, const loader::Catalog& catalog) {
  std::vector<Candidate> candidates;
  for (const loader::LoadedPlugin& plugin : catalog.loaded()) candidates.emplace_back(plugin);
  const Candidate* leader = detect_lines(candidates, [&](std::size_t) { return log.read(); });
  return leader != nullptr ? leader->plugin : nullptr;
}

bool holds_plugin_results(const fs::path& directory, const suite::Config& config,
                          loader::Catalog& catalog) {
  const Detection found = detect_format(directory, config, catalog);
  const auto* runs = std::get_if<SavedRuns>(&found.content);
  return runs != nullptr ? !runs->format.empty() : std::holds_alternative<Results>(found.content);
}

}  // namespace runbench::store
