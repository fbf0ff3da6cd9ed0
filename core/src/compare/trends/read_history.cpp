#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "compare/gates/selection.hpp"
#include "compare/next_step.hpp"
#include "compare/planned_nights.hpp"
#include "compare/trends/change_points.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "history/reader.hpp"
#include "measure/metrics.hpp"
#include "measure/sources.hpp"
#include "measure/speed.hpp"
#include "runbench/history.hpp"
#include "store/result_directory.hpp"
#include "store/stored_document.hpp"
#include "suite/gates.hpp"
#include "suite/matrix.hpp"
#include "suite/selection.hpp"

namespace runbench {
namespace {

std::vector<CaseHistory> chosen_cases(std::vector<CaseHistory> cases, const Value& only) {
  std::vector<CaseResult> chosen;
  std::vector<CaseResult> none;
  for (const CaseHistory& past : cases) chosen.push_back({past.id, past.params});
  suite::keep_only(chosen, none, only);
  std::set<std::string> ids;
  for (const CaseResult& result : chosen) ids.insert(result.id);
  std::erase_if(cases, [&](const CaseHistory& past) { return !ids.contains(past.id); });
  if (cases.empty()) throw Error("no case is left to show", "check the values of --only");
  return cases;
}

/// Adds a trend to each case for each gate, and returns the total number of trends.
std::size_t add_trends(const history::Reader& reader, const std::vector<Gate>& gates,
                       History& shown) {
  std::size_t count = 0;
  for (const Gate& gate : gates) {
    std::size_t partial = 0;
    for (CaseHistory& past : shown.cases) {
      std::optional<history::StoredTrend> stored = reader.trend(past.id, gate.metric);
      if (!stored) continue;
      ++count;
      if (stored->is_partial) ++partial;
      past.trends.push_back(std::move(stored->trend));
    }
    if (partial > 0) {
      shown.warnings.push_back(
          fmt::format("{}: '{}' changed its unit, summary, warm-up or source, so only values like "
                      "the newest are shown",
                      formats::counted(partial, "case"), gate.metric));
    }
  }
  if (gates.empty())
    shown.warnings.emplace_back("no metric has a gate; name one with --margin METRIC=2%");
  return count;
}

std::vector<Trend*> trends_of(const Gate& gate, History& shown) {
  std::vector<Trend*> trends;
  for (CaseHistory& past : shown.cases) {
    const auto found = std::ranges::find(past.trends, gate.metric, &Trend::metric);
    if (found != past.trends.end()) trends.push_back(&*found);
  }
  return trends;
}

/// Finds what else differs across a change point. Many cases change in the same night, so the
/// provenance of each pair of entries is compared only once.
class ChangeContext {
 public:
  explicit ChangeContext(const history::Reader& reader) : reader_(reader) {}

  std::vector<Difference> differences(const std::string& case_id, const ChangePoint& point) {
    const auto [shared, is_new] = shared_.try_emplace({point.from, point.to});
    if (is_new) {
      shared->second = store::provenance_differences(reader_.provenance(point.from),
                                                     reader_.provenance(point.to));
      std::erase_if(shared->second,
                    [](const Difference& other) { return other.name == "git.commit"; });
    }
    std::vector<Difference> all = formats::differences(reader_.settings(case_id, point.from),
                                                       reader_.settings(case_id, point.to));
    std::erase_if(all, [](const Difference& other) { return other.name.empty(); });
    all.insert(all.end(), shared->second.begin(), shared->second.end());
    return all;
  }

 private:
  const history::Reader& reader_;
  std::map<std::pair<std::size_t, std::size_t>, std::vector<Difference>> shared_;
};

/// Returns the largest regression that is the last change point of its trend.
std::pair<const CaseHistory*, const ChangePoint*> worst_open_regression(const History& shown) {
  const auto size = [](const ChangePoint& point) {
    return std::abs(point.change.value_or(INFINITY));
  };
  std::pair<const CaseHistory*, const ChangePoint*> worst;
  for (const CaseHistory& past : shown.cases) {
    for (const Trend& trend : past.trends) {
      if (trend.change_points.empty()) continue;
      const ChangePoint& point = trend.change_points.back();
      if (point.verdict == Verdict::worse &&
          (worst.second == nullptr || size(point) > size(*worst.second)))
        worst = {&past, &point};
    }
  }
  return worst;
}

/// Where a trainer logs its own step time, that gate also judges the probe's sustained step time.
void add_gate_on_probe(const history::Reader& reader, const History& shown,
                       std::vector<Gate>& gates) {
  const std::string by_probe = measure::sustained_name(measure::probe_name(measure::kStepTime));
  const auto has_both = [&](const CaseHistory& past) {
    const auto own = reader.trend(past.id, measure::kStepTime);
    return own && own->newest_figure().source != measure::kFromProbe &&
           reader.trend(past.id, by_probe);
  };
  const auto own = std::ranges::find(gates, measure::kStepTime, &Gate::metric);
  if (own != gates.end() && std::ranges::count(gates, by_probe, &Gate::metric) == 0 &&
      std::ranges::any_of(shown.cases, has_both))
    gates.emplace_back(Gate(*own)).metric = by_probe;
}

NextStep step_after_history(const History& shown, const std::filesystem::path& file) {
  const auto [past, point] = worst_open_regression(shown);
  if (point == nullptr)
    return comparison::next_step("to judge new results against this history",
                                 {"compare", "--history", file, "NEW"});

  const HistoryEntry& good = shown.entries[point->from];
  const HistoryEntry& bad = shown.entries[point->to];
  const auto path_or = [](const std::string& directory, const std::string& path,
                          const char* otherwise) {
    std::error_code ignored;
    return !directory.empty() && std::filesystem::exists(path, ignored)
               ? comparison::display_path(path)
               : otherwise;
  };
  std::string purpose = "to find the commit behind the largest regression that has not been fixed";
  std::vector<std::string> words{"bisect",
                                 path_or(bad.directory, store::suite_file(bad.directory), "SUITE"),
                                 good.commit, bad.commit};
  if (good.commit.empty() || bad.commit.empty() || good.commit == bad.commit) {
    const bool are_distinct = good.directory != bad.directory;
    purpose = fmt::format("to compare the results of {} and {}", good.time, bad.time);
    words = {"compare", are_distinct ? path_or(good.directory, good.directory, "BASE") : "BASE",
             are_distinct ? path_or(bad.directory, bad.directory, "NEW") : "NEW", "--history",
             file};
  }
  for (const auto& [name, value] : past->params.map()) {
    if (shown.cases.size() > 1 && value.is_scalar())
      words.insert(words.end(), {"--only", name + '=' + value.text()});
  }
  return comparison::next_step(purpose, words);
}

}  // namespace

History read_history(const std::filesystem::path& file, const Suite& suite, std::size_t last) {
  const history::Reader reader(file, last);
  if (reader.entries().empty()) throw Error("the history '" + file.string() + "' is empty");
  const suite::Config config = suite::read_config(suite.document());
  History shown{reader.plugin(), reader.entries(), chosen_cases(reader.cases(), config.only)};

  std::vector<Gate> gates = reader.gates(shown.entries.size() - 1);
  std::vector<std::string> known = reader.metrics();
  for (const Gate& gate : gates) {
    if (std::ranges::count(known, gate.metric) == 0) known.push_back(gate.metric);
  }
  gates = comparison::with_sustained_speeds(
      suite::adjusted_gates(std::move(gates), config.judging, known),
      [&](const Gate& gate) { return std::ranges::count(known, gate.metric) > 0; });
  if (std::ranges::count(known, measure::probe_name(measure::kStepTime)) > 0)
    add_gate_on_probe(reader, shown, gates);
  const std::size_t trends = add_trends(reader, gates, shown);
  for (CaseHistory& past : shown.cases)
    comparison::match_planned_nights(reader, past.id, past.trends);
  for (const Gate& gate : gates)
    comparison::find_change_points(trends_of(gate, shown), gate, trends);

  ChangeContext context(reader);
  suite::PublicLabels labels;
  for (const CaseHistory& past : shown.cases) labels.add(past.params, {});
  for (CaseHistory& past : shown.cases) {
    for (Trend& trend : past.trends) {
      for (ChangePoint& point : trend.change_points)
        point.differences = context.differences(past.id, point);
    }
    if (Value params = labels.of(past.params); params != past.params) {  // From release 0.1.
      past.id = suite::case_id(params);
      past.params = std::move(params);
    }
  }
  shown.next = step_after_history(shown, file);
  return shown;
}

}  // namespace runbench
