#include "store/run_details.hpp"

#include <algorithm>
#include <deque>

#include "formats/unicode.hpp"
#include "logs/line_splitter.hpp"
#include "measure/metrics.hpp"
#include "measure/sources.hpp"
#include "store/result_directory.hpp"
#include "store/run_directory.hpp"
#include "store/run_reader.hpp"
#include "store/stored_document.hpp"

namespace runbench::store {
namespace fs = std::filesystem;
namespace {

/// Adds the curves of the metrics to each run that lacks them. `kEveryMetric` stands for them all.
void add_missing_curves(Results& results, const std::vector<std::string>& metrics,
                        loader::Catalog& catalog) {
  for (CaseResult& result : results.cases) {
    for (RunResult& run : result.runs) {
      std::vector<std::string> lacking;
      for (const auto& [name, figure] : run.metrics) {
        const bool is_wanted = std::ranges::count(metrics, name) > 0 ||
                               std::ranges::count(metrics, measure::kEveryMetric) > 0;
        if (is_wanted && !run.curves.contains(name)) lacking.push_back(name);
      }
      run.curves.merge(read_curves(results, run, lacking, Points::all, catalog));
    }
  }
}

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

std::map<std::string, Curve> curves_from_logs(const Results& results, const RunResult& run,
                                              const std::vector<std::string>& metrics,
                                              Points points, loader::Catalog& catalog) {
  if (metrics.empty() || !results.origin.empty() || run.directory.empty()) return {};
  const RunDirectory directory(results.directory, run.directory);
  const Plan plan = directory.plan();
  const auto is_loaded = [&](const ParserChoice& choice) {
    return catalog.find(choice.plugin) != nullptr;
  };
  if (!std::ranges::all_of(plan.reading.parsers, is_loaded) &&
      ResultDirectory::is_one(results.directory))
    ResultDirectory::open(results.directory).load_parsers(catalog);
  measure::load_parsers_of_sources(plan, catalog);
  RunReader reader(directory, plan, catalog, metrics);
  if (points == Points::for_a_chart) reader.trainer().thin_curves();
  RunResult again = std::move(reader).conclude();

  // A later sweep may have taken the directory's name.
  const auto wall_time = value_of(run.metrics, measure::kWallTime);
  if (wall_time && wall_time != value_of(again.metrics, measure::kWallTime))
    throw Error("'" + directory.path().string() + "' now holds another run");
  std::erase_if(again.curves,
                [&](const auto& it) { return std::ranges::count(metrics, it.first) == 0; });
  return std::move(again.curves);
}

}  // namespace

std::map<std::string, Curve> read_curves(const Results& results, const RunResult& run,
                                         const std::vector<std::string>& metrics, Points points,
                                         loader::Catalog& catalog) {
  std::vector<std::string> lacking = metrics;
  std::erase_if(lacking, [&](const std::string& name) { return run.curves.contains(name); });
  // The stored curves are copied last, when the memory for reading the logs is free again.
  auto curves = curves_from_logs(results, run, lacking, points, catalog);
  for (const std::string& name : metrics) {
    if (const auto own = run.curves.find(name); own != run.curves.end()) curves.insert(*own);
  }
  return curves;
}

void add_curves(Results& results, const std::vector<std::string>& metrics,
                loader::Catalog& catalog) {
  if (results.directory.empty() || !ResultDirectory::is_one(results.directory)) return;
  add_missing_curves(results, metrics, catalog);
}

Results with_all_curves(Results results, loader::Catalog& catalog) {
  try {
    add_missing_curves(results, {measure::kEveryMetric}, catalog);
  } catch (const std::runtime_error& error) {
    throw Error(std::string("cannot read the series: ") + error.what());
  }
  return results;
}

std::vector<devices::DeviceSample> read_device_samples(const Results& results,
                                                       const RunResult& run) {
  if (!results.origin.empty() || run.directory.empty()) return {};
  const RunDirectory directory(results.directory, run.directory);
  try {
    for (const devices::Vendor& vendor : devices::vendors()) {
      if (const fs::path file = directory.telemetry(vendor.tool); fs::is_regular_file(file))
        return vendor.read_samples(formats::read_text(file));
    }
  } catch (const std::runtime_error&) {
    return {};
  }
  return {};
}

std::shared_ptr<const Results> stored_base(const Results& results) {
  if (results.directory.empty() || !results.origin.empty()) return nullptr;
  try {
    std::optional<Results> base = ResultDirectory::open(results.directory).baseline();
    return base ? std::make_shared<const Results>(*std::move(base)) : nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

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
