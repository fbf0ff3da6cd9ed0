// The reporters for results and comparisons. Whatever a report shows from a run's files is loaded
// here first, because the code in report/ opens no file.
#include <algorithm>
#include <functional>
#include <map>

#include "formats/text.hpp"
#include "loader/catalog.hpp"
#include "report/content/documents.hpp"
#include "report/content/failures.hpp"
#include "report/data/formats.hpp"
#include "report/html/page.hpp"
#include "report/markdown/markdown.hpp"
#include "report/terminal/terminal.hpp"
#include "runbench/report.hpp"
#include "store/excerpt.hpp"
#include "store/run_details.hpp"

namespace runbench {
namespace {

/// Each run's data is reduced to charts before the next run is read, and the number and size of the
/// charts are limited. So the memory does not grow with the sweep.
void load_charts(const Results& results, const Comparison* comparison, loader::Catalog& catalog,
                 reports::Details& details) {
  constexpr std::size_t kMostRuns = 200;
  constexpr std::size_t kMostBytes = std::size_t{4} << 20U;
  const auto wanted = reports::runs_to_chart(results, comparison, details.base.get());
  store::RunDetails files(results, catalog);
  std::size_t read = 0;
  for (std::size_t bytes = 0; read < std::min(wanted.size(), kMostRuns) && bytes < kMostBytes;
       ++read) {
    const reports::ChartedRun& run = wanted[read];
    const auto points = run.needs_every_step() ? store::Points::all : store::Points::for_a_chart;
    const store::Curves curves = files.curves(*run.run, run.metrics, points);
    store::Curves base;
    if (run.base_run != nullptr && !curves.empty())
      base = store::RunDetails(*details.base, catalog).curves(*run.base_run, run.metrics, points);
    reports::RunCharts drawn =
        reports::chart_run(results, run, curves, base, files.device_samples(*run.run));
    for (const reports::Chart& chart : drawn.charts) bytes += chart.approximate_bytes();
    if (!drawn.charts.empty()) details.runs.push_back(std::move(drawn));
  }
  details.runs_left_out = wanted.size() - read;
  details.problem = files.problem();
}

reports::LogExcerpt load_excerpt(const reports::FailureReport& report) {
  const std::vector<store::LogLine> lines =
      report.run_directory.empty()
          ? store::read_excerpt(report.failure, system::Secrets(system::current_environment()))
          : store::kept_excerpt(report.run_directory, report.failure);
  reports::LogExcerpt excerpt{.marked_line = report.failure.line};
  for (const auto& [number, text] : lines) excerpt.lines.emplace_back(number, text);
  return excerpt;
}

reports::Details load_details(const Results& results, const Comparison* comparison,
                              std::shared_ptr<const Results> base, loader::Catalog& catalog) {
  reports::Details details{std::move(base)};
  load_charts(results, comparison, catalog, details);
  for (const reports::FailureReport& report : reports::failures_of(results, comparison)) {
    if (!report.place().empty() && details.excerpts.size() < reports::kMostExcerpts)
      details.excerpts[report.place()] = load_excerpt(report);
  }
  return details;
}

reports::Details details_of(const Results& results, loader::Catalog& catalog) {
  const std::optional<Comparison>& comparison = results.comparison;
  if (!comparison) return load_details(results, nullptr, nullptr, catalog);
  return load_details(results, &*comparison,
                      comparison->base ? comparison->base : store::stored_base(results), catalog);
}

reports::Details details_of(const Comparison& comparison, loader::Catalog& catalog) {
  if (!comparison.candidate) return {comparison.base};
  return load_details(*comparison.candidate, &comparison, comparison.base, catalog);
}

struct BuiltInFormat {
  std::string name;
  std::function<std::string(const Results&)> results;
  std::function<std::optional<std::string>(const Comparison&)> comparison;
};

/// Returns a format whose one function takes both results and comparisons.
BuiltInFormat uniform_format(std::string name, auto write) {
  return {std::move(name), write, write};
}

/// Given a comparison, this format shows the new side.
BuiltInFormat benchmark_action_format(std::string name, Better better) {
  return {std::move(name),
          [=](const Results& results) { return reports::benchmark_action(results, better); },
          [=](const Comparison& comparison) -> std::optional<std::string> {
            if (!comparison.candidate) return std::nullopt;
            return reports::benchmark_action(*comparison.candidate, better);
          }};
}

BuiltInFormat series_format(loader::Catalog& catalog) {
  return {"series",
          [&](const Results& results) {
            return reports::series(store::with_all_curves(results, catalog));
          },
          [&](const Comparison& comparison) -> std::optional<std::string> {
            if (!comparison.base || !comparison.candidate) return std::nullopt;
            return reports::series(store::with_all_curves(*comparison.base, catalog),
                                   store::with_all_curves(*comparison.candidate, catalog));
          }};
}

std::vector<BuiltInFormat> built_in_formats(loader::Catalog& catalog) {
  using namespace reports;
  return {
      uniform_format("terminal", [](const auto& it) { return render_terminal(document_of(it)); }),
      uniform_format("markdown", [](const auto& it) { return render_markdown(document_of(it)); }),
      uniform_format(
          "html",
          [&](const auto& it) { return render_html(document_of(it, details_of(it, catalog))); }),
      uniform_format("json", [](const auto& it) { return json(it); }),
      uniform_format("csv", [](const auto& it) { return csv(it); }),
      uniform_format("junit", [](const auto& it) { return junit(it); }),
      series_format(catalog),
      benchmark_action_format("github-bigger", Better::higher),
      benchmark_action_format("github-smaller", Better::lower),
  };
}

class BuiltInReporter final : public Reporter {
 public:
  explicit BuiltInReporter(BuiltInFormat format) : format_(std::move(format)) {}

  std::string format() const override { return format_.name; }
  std::string report(const Results& results) override { return format_.results(results); }
  std::optional<std::string> report_comparison(const Comparison& comparison) override {
    return format_.comparison(comparison);
  }

 private:
  BuiltInFormat format_;
};

class PluginReporter final : public Reporter {
 public:
  PluginReporter(std::string format, const loader::LoadedPlugin& plugin)
      : format_(std::move(format)), plugin_(plugin) {}

  std::string format() const override { return format_; }
  std::string report(const Results& results) override { return plugin_.report(format_, results); }
  std::optional<std::string> report_comparison(const Comparison& comparison) override {
    return plugin_.report_comparison(format_, comparison);
  }

 private:
  std::string format_;
  const loader::LoadedPlugin& plugin_;
};

/// If two formats have the same name, the built-in or first loaded one wins.
std::map<std::string, std::unique_ptr<Reporter>> loaded_reporters(loader::Catalog& catalog) {
  std::map<std::string, std::unique_ptr<Reporter>> known;
  const auto add = [&](std::unique_ptr<Reporter> reporter) {
    known.try_emplace(reporter->format(), std::move(reporter));
  };
  for (BuiltInFormat& format : built_in_formats(catalog))
    add(std::make_unique<BuiltInReporter>(std::move(format)));
  for (const loader::LoadedPlugin& plugin : catalog.loaded()) {
    for (const std::string& format : plugin.info().formats)
      add(std::make_unique<PluginReporter>(format, plugin));
  }
  return known;
}

}  // namespace

std::unique_ptr<Reporter> find_reporter(const std::string& format, Registry& registry) {
  if (!loaded_reporters(loader::catalog_of(registry)).contains(format))
    loader::catalog_of(registry).load_all();
  auto known = loaded_reporters(loader::catalog_of(registry));
  if (known.contains(format)) return std::move(known[format]);
  std::vector<std::string> names;
  for (const auto& [name, reporter] : known) names.push_back(name);
  throw Error("unknown report format '" + format + "'", formats::suggest(format, names));
}

}  // namespace runbench
