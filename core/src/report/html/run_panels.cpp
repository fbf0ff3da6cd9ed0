#include <fmt/format.h>

#include <algorithm>

#include "formats/text.hpp"
#include "measure/aggregate.hpp"
#include "measure/metrics.hpp"
#include "report/html/curve_charts.hpp"
#include "report/html/page.hpp"
#include "report/html/sections.hpp"
#include "report/overview.hpp"
#include "report/phrases.hpp"
#include "report/raw_record.hpp"
#include "report/verdict_text.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace {

/// These bound the logs that are read again, and the size of the file.
constexpr std::size_t kMostPanels = 200;
constexpr std::size_t kPanelBytes = std::size_t{4} << 20U;
constexpr std::size_t kOpenPanels = 2;  // If they are urgent.
constexpr int kRoutine = 2;

struct PanelSubject {
  const CaseResult* result;
  const CaseComparison* judged;

  const MetricChange* change(const std::string& metric) const {
    return judged != nullptr && judged->metrics.contains(metric) ? &judged->metrics.at(metric)
                                                                 : nullptr;
  }

  /// The chart of two curves' difference pairs their points, so it needs them all.
  Points points() const {
    const auto diverges = [](const auto& entry) {
      return entry.second.first_difference.has_value();
    };
    return judged != nullptr && std::ranges::any_of(judged->metrics, diverges)
               ? Points::all
               : Points::for_a_chart;
  }

  /// Lower comes first: a case that got worse, a divergence, and then the rest as they rank.
  int urgency() const {
    if (judged != nullptr && judged->verdict == Verdict::worse) return 0;
    const RunResult* worst = worst_run(*result);
    return worst != nullptr && worst->failure && worst->failure->kind == FailureKind::diverged
               ? 1
               : kRoutine;
  }

  /// The run that parted from the base, else one that failed after some steps, else the first.
  const RunResult& telling_run() const {
    for (const RunResult& run : result->runs) {
      for (const auto& [metric, curve] : run.curves) {
        const MetricChange* moved = change(metric);
        if (moved != nullptr && moved->first_difference &&
            std::ranges::count(curve.values, moved->first_difference->candidate) > 0)
          return run;
      }
    }
    const auto failed = std::ranges::find_if(result->runs, [](const RunResult& run) {
      return run.status == Status::failed && run.steps > 1;
    });
    if (failed != result->runs.end()) return *failed;
    const auto usable = std::ranges::find_if(result->runs, measure::is_usable);
    return usable != result->runs.end() ? *usable : result->runs.front();
  }
};

std::vector<PanelSubject> panel_subjects(const Ranking& ranking, const Comparison* comparison) {
  std::multimap<std::string, const CaseComparison*> judged;
  for (std::size_t i = 0; comparison != nullptr && i < comparison->cases.size(); ++i)
    judged.emplace(comparison->cases[i].id, &comparison->cases[i]);
  std::vector<PanelSubject> subjects;
  for (const Ranking::Row& row : ranking.rows) {
    const bool has_begun = std::ranges::any_of(row.result->runs, [](const RunResult& run) {
      return run.status != Status::pending && run.status != Status::skipped;
    });
    if (!has_begun) continue;
    const auto found = judged.find(row.result->id);
    subjects.push_back({row.result, found == judged.end() ? nullptr : found->second});
  }
  std::ranges::stable_sort(subjects, {}, &PanelSubject::urgency);
  return subjects;
}

class PanelWriter {
 public:
  PanelWriter(const Results& results, const CaseTable& table, Reference reference,
              loader::Catalog& catalog)
      : results_(results),
        table_(table),
        reference_(reference),
        base_cases_(reference.base),
        catalog_(catalog),
        record_(results, catalog) {}

  RunPanels write() && {
    const std::vector<PanelSubject> subjects =
        panel_subjects(table_.ranking, reference_.comparison);
    std::size_t seen = 0;
    for (; seen < std::min(subjects.size(), kMostPanels) && out_.body.source().size() < kPanelBytes;
         ++seen)
      add_panel(subjects[seen]);

    if (out_.anchors.size() > 1 && subjects.size() <= kSeriesInks)
      out_.body = overlays() + out_.body;
    if (!out_.body.empty() && seen < subjects.size()) {
      out_.body += remark(fmt::format(
          "The other {} are left out to keep this file small; --format series has every curve.",
          formats::counted(subjects.size() - seen, "case")));
    }
    if (!record_.problem().empty())
      out_.body += remark("Some curves are missing: " + record_.problem());
    return std::move(out_);
  }

 private:
  /// Those that parted from the base, the shared ones, and the columns that keep a series of steps.
  Names metrics_to_draw(const PanelSubject& subject, const RunResult& run) const {
    Names names;
    const auto add = [&](const std::string& name) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    };
    for (const auto& [name, figure] : run.metrics) {
      if (const MetricChange* change = subject.change(name); change && change->first_difference)
        add(name);
    }
    for (const char* name : {measure::kLoss, measure::kStepTime, measure::kThroughput}) add(name);
    if (!table_.ranking.metric.empty()) add(table_.ranking.metric);
    for (const std::string& name : results_.columns) {
      if (run.curves.contains(name) && !run.curves.at(name).steps.empty()) add(name);
    }
    return names;
  }

  Curves base_curves(const PanelSubject& subject, const Names& metrics) const {
    if (subject.judged == nullptr) return {};
    const CaseResult* base = base_cases_.find(subject.judged->base_id);
    if (base == nullptr) return {};
    const auto run = std::ranges::find_if(base->runs, measure::is_usable);
    return run == base->runs.end()
               ? Curves()
               : RawRecord(*reference_.base, catalog_).curves(*run, metrics, subject.points());
  }

  Markup figures_of(const PanelSubject& subject, const RunResult& run) {
    const Names metrics = metrics_to_draw(subject, run);
    const Curves curves =
        run.steps == 1 ? Curves() : record_.curves(run, metrics, subject.points());
    const Curves base = curves.empty() ? Curves() : base_curves(subject, metrics);
    Markup figures;
    for (const std::string& name : metrics) {
      if (!curves.contains(name) || curves.at(name).values.size() < 2) continue;
      const std::string unit = example_of(results_, name).unit;
      figures +=
          curve_figures({name, unit, curves.at(name),
                         base.contains(name) ? &base.at(name) : nullptr, subject.change(name)});
      if (out_.anchors.size() >= kSeriesInks) continue;
      Chart& overlay = overlays_[name];
      overlay.y.title = unit;
      overlay.traces.push_back({table_.parameters.label(*subject.result),
                                ink_at(out_.anchors.size()), Trace::Style::line,
                                points_of(curves.at(name))});
    }
    return figures + telemetry_figures(record_.device_samples(run));
  }

  void add_panel(const PanelSubject& subject) {
    const CaseResult& result = *subject.result;
    const RunResult& run = subject.telling_run();
    const Markup figures = figures_of(subject, run);
    if (figures.empty()) return;
    const std::string anchor = fmt::format("case-{}", out_.anchors.size() + 1);
    const Markup state =
        subject.judged != nullptr
            ? badge(tone_of(subject.judged->verdict), words_for(subject.judged->verdict))
            : badge(tone_of(result.status),
                    result.status == Status::ok ? "" : detail::name_of(result.status));
    const std::string which = joined_unless_empty(
        {result.runs.size() > 1
             ? fmt::format("run {} of {}", &run - result.runs.data() + 1, result.runs.size())
             : "",
         run.steps > 1 ? with_unit(static_cast<double>(run.steps), "steps") : ""},
        ", ");
    out_.body += markup(
        "<details class=\"panel\"{}><summary>{} {} <small>{}</small></summary>\n"
        "<div id=\"{}\">{}</div></details>\n",
        out_.anchors.size() < (subject.urgency() < kRoutine ? kOpenPanels : 1) ? " open" : "",
        table_.parameters.label(result), state, which, anchor, chart_grid(figures));
    out_.anchors.emplace(&result, anchor);
  }

  /// With few cases, a chart for each metric that has them all.
  Markup overlays() {
    Markup figures;
    for (auto& [metric, chart] : overlays_) {
      chart.title = metric + ", all cases";
      chart.x = {"step", Axis::Kind::whole};
      chart.y.kind = Axis::Kind::log_if_wide;
      if (chart.traces.size() > 1) figures += figure(chart);
    }
    return chart_grid(figures);
  }

  const Results& results_;
  const CaseTable& table_;
  Reference reference_;
  CaseIndex base_cases_;
  loader::Catalog& catalog_;
  RawRecord record_;
  std::map<std::string, Chart> overlays_;
  RunPanels out_;
};

}  // namespace

RunPanels run_panels(const Results& results, const CaseTable& table, Reference reference,
                     loader::Catalog& catalog) {
  return PanelWriter(results, table, reference, catalog).write();
}

}  // namespace runbench::reports
