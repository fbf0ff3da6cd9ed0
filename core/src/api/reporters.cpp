// The reporters for results and comparisons. Whatever a report shows from a run's files is loaded
// here first, because the code in report/ opens no file.
#include <algorithm>
#include <functional>
#include <map>

#include "formats/text.hpp"
#include "loader/catalog.hpp"
#include "report/content/documents.hpp"
#include "report/formats.hpp"
#include "runbench/report.hpp"
#include "store/run_details.hpp"

namespace runbench {
namespace {

/// Each run's data is reduced to charts before the next run is read, and the number and size of the
/// charts are limited. So the memory does not grow with the sweep.
void load_charts(const Results& results, const Comparison* comparison, loader::Catalog& catalog,
                 reports::Details& details) {
  constexpr std::size_t kMostRuns = 200;
  constexpr std::size_t kMostBytes = std::size_t{4} << 20U;
  auto wanted = reports::runs_to_chart(results, comparison, details.base.get());
  std::size_t read = 0;
  for (std::size_t bytes = 0; read < std::min(wanted.size(), kMostRuns) && bytes < kMostBytes;
       ++read) {
    reports::ChartedRun& run = wanted[read];
    const auto points = run.needs_every_step ? store::Points::all : store::Points::for_a_chart;
    // If the logs are gone, the report still shows the curves that the results hold.
    const auto load = [&](const Results& side, const RunResult& of, std::string& problem) {
      try {
        return store::read_curves(side, of, run.metrics, points, catalog);
      } catch (const std::runtime_error& error) {
        problem = error.what();
        return of.curves;
      }
    };
    const reports::Curves curves = load(results, *run.run, details.problem);
    std::string ignored;  // A baseline often outlives its logs.
    const bool has_base = run.base_run != nullptr && !curves.empty();
    const reports::Curves base =
        has_base ? load(*details.base, *run.base_run, ignored) : reports::Curves();
    run.charts = reports::chart_run(results, run, curves, base,
                                    store::read_device_samples(results, *run.run));
    for (const reports::Chart& chart : run.charts) bytes += chart.approximate_bytes();
    if (!run.charts.empty()) details.runs.push_back(std::move(run));
  }
  details.runs_left_out = wanted.size() - read;
}

reports::LogExcerpt load_excerpt(const reports::FailureReport& report) {
  const std::vector<store::LogLine> lines =
      report.run_directory.empty()
          ? store::read_excerpt(report.failure, system::Secrets(system::current_environment()))
          : store::kept_excerpt(report.run_directory, report.failure);
  reports::LogExcerpt excerpt{.marked_line = report.failure.line};
  for (const auto& [number, text] : lines) excerpt.items.emplace_back(number, text);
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
  const Comparison* comparison = reports::comparison_of(results);
  if (comparison == nullptr) return load_details(results, nullptr, nullptr, catalog);
  return load_details(results, comparison,
                      comparison->base ? comparison->base : store::stored_base(results), catalog);
}

reports::Details details_of(const Comparison& comparison, loader::Catalog& catalog) {
  return load_details(reports::new_side(comparison), &comparison, comparison.base, catalog);
}

struct FunctionReporter final : Reporter {
  std::string name;
  std::function<std::string(const Results&)> of_results;
  std::function<std::optional<std::string>(const Comparison&)> of_comparison;

  std::string format() const override { return name; }
  std::string report(const Results& results) override { return of_results(results); }
  std::optional<std::string> report_comparison(const Comparison& comparison) override {
    return of_comparison(comparison);
  }
};

/// If two formats have the same name, the built-in or first loaded one wins.
std::map<std::string, FunctionReporter> loaded_reporters(loader::Catalog& catalog) {
  using namespace reports;
  using Text = std::optional<std::string>;
  std::map<std::string, FunctionReporter> known;
  const auto add = [&](const std::string& name, auto of_results, auto of_comparison) {
    if (known.contains(name)) return;
    known[name].name = name;
    known[name].of_results = of_results;
    known[name].of_comparison = of_comparison;
  };
  const auto add_for_both = [&](const std::string& name, auto write) { add(name, write, write); };

  add_for_both("terminal", [](const auto& it) { return render_terminal(document_of(it)); });
  add_for_both("markdown", [](const auto& it) { return render_markdown(document_of(it)); });
  add_for_both("html", [&](const auto& it) {
    return render_html(document_of(it, details_of(it, catalog)));
  });
  add_for_both("json", [](const auto& it) { return json(it); });
  add_for_both("csv", [](const auto& it) { return csv(it); });
  add_for_both("junit", [](const auto& it) { return junit(it); });
  add("runs", runs_csv,
      [](const Comparison& it) { return it.candidate ? runs_csv(*it.candidate) : Text(); });
  const auto whole = [&](const Results& it) { return store::with_all_curves(it, catalog); };
  add(
      "series", [=](const Results& it) { return series(whole(it)); },
      [=](const Comparison& it) {
        return it.base && it.candidate ? series(whole(*it.base), whole(*it.candidate)) : Text();
      });
  for (const Better better : {Better::higher, Better::lower}) {
    const auto write = [=](const Results& it) { return benchmark_action(it, better); };
    add(better == Better::higher ? "github-bigger" : "github-smaller", write,
        [=](const Comparison& it) { return it.candidate ? write(*it.candidate) : Text(); });
  }
  for (const loader::LoadedPlugin& plugin : catalog.loaded()) {
    for (const std::string& name : plugin.info().formats)
      add(
          name, [&plugin, name](const Results& it) { return plugin.report(name, it); },
          [&plugin, name](const Comparison& it) { return plugin.report_comparison(name, it); });
  }
  return known;
}

}  // namespace

std::unique_ptr<Reporter> find_reporter(const std::string& format, Registry& registry) {
  loader::Catalog& catalog = loader::catalog_of(registry);
  if (!loaded_reporters(catalog).contains(format)) catalog.load_all();
  const auto known = loaded_reporters(catalog);
  if (known.contains(format)) return std::make_unique<FunctionReporter>(known.at(format));
  std::vector<std::string> names;
  for (const auto& [name, reporter] : known) names.push_back(name);
  throw Error("unknown report format '" + format + "'", formats::suggest(format, names));
}

}  // namespace runbench
