// The rules for reporters, and for parsers that read files or directories as a whole.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <utility>

#include "conformance/rules.hpp"
#include "formats/files.hpp"
#include "suite/options.hpp"

namespace runbench::conformance {
namespace fs = std::filesystem;
namespace {

class TemporaryDirectory {
 public:
  TemporaryDirectory() : path_(fs::temp_directory_path() / "runbench-check-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) throw formats::file_error("create", path_);
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  fs::path path() const { return path_; }

 private:
  std::string path_;
};

std::vector<SavedRun> runs_in(const Subject& subject, const fs::path& path) {
  return subject.plugin.parser({}).find_runs(path).value_or(SavedRuns()).runs;
}

Transcript transcript_of(const Subject& subject, const SavedRun& run) {
  Transcript transcript = start_parser(subject);
  if (formats::size_of(run.log) > 0) transcript.parse(SampleLog::read(run.log).lines);
  if (!run.path.empty()) transcript.read_run(run);
  transcript.finish();
  return transcript;
}

/// Copies a file or a directory tree, with a link in place of each file.
void link_files(const fs::path& original, const fs::path& copy) {
  if (!fs::is_directory(fs::symlink_status(original))) return fs::create_symlink(original, copy);
  fs::create_directory(copy);
  for (const fs::path& entry : fs::directory_iterator(original))
    link_files(entry, copy / entry.filename());
}

/// Returns the first few files of a sample, relative to the directory that holds the sample.
std::vector<fs::path> files_of(const fs::path& sample) {
  constexpr std::size_t kMostFiles = 40;
  if (!fs::is_directory(sample)) return {sample.filename()};
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(sample)) {
    if (entry.is_regular_file())
      files.push_back(entry.path().lexically_relative(sample.parent_path()));
  }
  std::ranges::sort(files);
  files.resize(std::min(files.size(), kMostFiles));
  return files;
}

/// Replaces `link` by ever shorter copies of `original`, and reads `sample` each time.
void try_truncations(const Subject& subject, const fs::path& sample, const fs::path& link,
                     const fs::path& original) {
  constexpr std::uintmax_t kLargestCopy = std::uintmax_t{4} << 20U;
  std::string bytes(std::min(fs::file_size(original), kLargestCopy), '\0');
  std::ifstream(original, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  while (!bytes.empty()) {
    bytes.resize(bytes.size() / 2);
    fs::remove(link);
    formats::write_new(link, bytes);
    try {
      refusal_of([&] {
        for (const SavedRun& run : runs_in(subject, sample)) transcript_of(subject, run);
      });
    } catch (const Error& error) {
      throw Error(
          Location{original},
          fmt::format("given the first {} bytes of this file, {}", bytes.size(), error.what()),
          "a killed job leaves such a file; keep what is whole, or throw runbench::Error");
    }
  }
  fs::remove(link);
  fs::create_symlink(original, link);
}

Results results_of_one(const Description& plugin, RunResult run) {
  Results results{.plugin = plugin.name};
  for (const auto& [name, figure] : run.metrics) results.columns.push_back(name);
  results.cases.push_back({.id = "default",
                           .params = Value::Map(),
                           .status = run.status,
                           .metrics = run.status == Status::ok ? run.metrics : Figures(),
                           .runs = {std::move(run)}});
  return results;
}

/// Returns results that a reporter's author is likely to forget, each with its name.
std::vector<std::pair<std::string, Results>> edge_case_results(const Description& plugin) {
  const auto all_metrics = [&](std::optional<double> value) {
    Figures figures;
    for (const Metric& metric : plugin.metrics) figures[metric.name] = {value, metric.unit};
    return figures;
  };
  const auto passed = [&](Figures figures) {
    return results_of_one(plugin, {.status = Status::ok, .metrics = std::move(figures)});
  };
  const Failure failure{FailureKind::oom, "out of memory"};
  Results without_runs = results_of_one(plugin, {});
  without_runs.cases.front().runs.clear();
  return {
      {"no cases", {.plugin = plugin.name}},
      {"a case that passed", passed(all_metrics(1.5))},
      {"a failed case", results_of_one(plugin, {.status = Status::failed, .failure = failure})},
      {"a pending case", results_of_one(plugin, {})},
      {"a skipped case", results_of_one(plugin, {.status = Status::skipped, .reason = "no need"})},
      {"a case with no runs", without_runs},
      {"metrics with no value", passed(all_metrics(std::nullopt))},
      {"metrics that are NaN", passed(all_metrics(std::numeric_limits<double>::quiet_NaN()))},
      {"another plugin's metrics", passed({{"never_seen", {7}}})},
  };
}

/// Returns a comparison in which one side lacks a case and a metric.
Comparison edge_case_comparison(const Description& plugin) {
  Comparison comparison{.plugin = plugin.name, .gated = {"never_seen"}};
  for (const Verdict verdict : {Verdict::missing, Verdict::added, Verdict::unchecked}) {
    CaseComparison& point = comparison.cases.emplace_back();
    point.params = Value::Map{{"number", comparison.cases.size()}};
    point.id = fmt::format("number={}", comparison.cases.size());
    point.verdict = verdict;
  }
  comparison.cases.back().metrics["never_seen"].base = 7;
  return comparison;
}

/// A reporter may refuse what its format cannot hold, by throwing `Error`.
void require_no_fault(const std::string& format, const std::string& what,
                      const std::function<void()>& call) {
  try {
    refusal_of(call);
  } catch (const Error& error) {
    throw Error(fmt::format("asked for '{}' of {}, {}", format, what, error.what()),
                "a figure may be absent; read it with value_of()");
  }
}

}  // namespace

bool is_read_as_a_whole(const loader::LoadedPlugin& plugin, const fs::path& path) {
  if (!plugin.info().parser || !(fs::is_regular_file(path) || fs::is_directory(path))) return false;
  std::optional<loader::Parser> parser;
  if (refusal_of([&] { parser = plugin.parser({}); })) return false;
  return parser->find_runs(path).has_value();
}

void require_no_runs_in_other_paths(const Subject& subject) {
  const TemporaryDirectory directory;
  const fs::path root = directory.path();
  fs::create_directory(root / "empty");
  formats::write_new(root / "notes.txt", "Hello, world\n");
  formats::write_new(root / "config.json", "{}\n");
  formats::write_new(root / "weights.bin", "\xff\xfe\x80");
  for (const char* name : {".", "empty", "notes.txt", "config.json", "weights.bin"}) {
    try {
      if (subject.plugin.parser({}).find_runs(root / name))
        throw Error("the parser returned a result");
    } catch (const Error& error) {
      throw Error(fmt::format("asked for the runs in an unrelated '{}': {}", name, error.what()),
                  "find_runs is offered every path, so return nothing for another format");
    }
  }
}

SkipReason reads_saved_runs(const Subject& subject) {
  for (const fs::path& sample : subject.whole_samples) {
    bool has_samples = false;
    for (const SavedRun& run : runs_in(subject, sample)) {
      const Transcript first = transcript_of(subject, run);
      has_samples |= !first.metrics().reported.empty();
      if (first.entries() == transcript_of(subject, run).entries()) continue;
      throw Error(Location{run.path}, "a second parser read this run differently", kKeepStateApart);
    }
    if (!has_samples)
      throw Error(Location{sample}, "no run gave any sample", "add the samples in read_run");
  }
  return {};
}

SkipReason survives_truncated_files(const Subject& subject) {
  for (const fs::path& given : subject.whole_samples) {
    // The copy consists of links, since a sample directory may also hold large checkpoints.
    const fs::path sample = fs::canonical(given);
    const TemporaryDirectory directory;
    const fs::path copy = directory.path() / sample.filename();
    link_files(sample, copy);
    for (const fs::path& file : files_of(sample))
      try_truncations(subject, copy, directory.path() / file, sample.parent_path() / file);
  }
  return {};
}

SkipReason reports_any_results(const Subject& subject) {
  const loader::LoadedPlugin& plugin = subject.plugin;
  for (const std::string& format : plugin.info().formats) {
    for (const auto& named : edge_case_results(plugin.description()))
      require_no_fault(format, named.first, [&] { plugin.report(format, named.second); });
    require_no_fault(format, "a comparison with missing cases", [&] {
      plugin.report_comparison(format, edge_case_comparison(plugin.description()));
    });
  }
  return {};
}

SkipReason declines_foreign_files(const Subject& subject) {
  const loader::LoadedPlugin& plugin = subject.plugin;
  const Value options = suite::options_for_reading(plugin.description(), subject.config);
  constexpr const char* kHint =
      "every reporter is offered every file, so return nothing for another format";
  for (const std::string& format : plugin.info().formats) {
    for (const char* file : {"/dev/null", "/proc/self/exe"}) {
      try {
        if (plugin.read(format, file, options)) throw Error("it returned results");
      } catch (const Error& error) {
        throw Error(fmt::format("asked to read {} as '{}': {}", file, format, error.what()), kHint);
      }
    }
  }
  return {};
}

}  // namespace runbench::conformance
