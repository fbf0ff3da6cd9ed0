#include "report/content/cases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include "formats/text.hpp"
#include "measure/metrics.hpp"
#include "measure/sources.hpp"

namespace runbench::reports {
namespace {

constexpr std::size_t kLongestLabel = 80;

std::size_t count_distinct(const std::vector<const Value*>& cases, const Names& names) {
  std::unordered_set<std::string> seen;
  for (const Value* params : cases) seen.insert(assignments(*params, names));
  return seen.size();
}

/// Parameters that are often blank, or that have few values, say least and are dropped first.
Names fewest_that_identify(const std::vector<const Value*>& cases, Names names) {
  std::multimap<std::pair<bool, std::size_t>, std::string> by_usefulness;
  for (const std::string& name : names) {
    const bool is_always_set = std::ranges::none_of(
        cases, [&](const Value* params) { return text_of((*params)[name]).empty(); });
    by_usefulness.emplace(std::pair(is_always_set, count_distinct(cases, {name})), name);
  }
  const std::size_t distinct = count_distinct(cases, names);
  for (const auto& [usefulness, name] : by_usefulness) {
    if (Names rest = without(names, {name}); count_distinct(cases, rest) == distinct)
      names = std::move(rest);
  }
  return names;
}

std::string sources_of(const Results& results, const std::string& metric) {
  Names sources;
  for (const CaseResult& result : results.cases) {
    const auto found = result.metrics.find(metric);
    if (found != result.metrics.end() && !found->second.source.empty())
      add_once(sources, measure::describe_source(found->second.source));
  }
  return formats::join(sources, " or ");
}

}  // namespace

std::string sources_text(const Results& results, const Results* base) {
  std::map<std::string, Names> metrics_by_source;
  for (const std::string& metric : results.columns) {
    std::string source = sources_of(results, metric);
    if (source.empty()) continue;
    if (const std::string before = base != nullptr ? sources_of(*base, metric) : "";
        !before.empty() && before != source)
      source += ", but in the base from " + before;
    metrics_by_source[source].push_back(metric);
  }
  Names clauses;
  for (const auto& [source, metrics] : metrics_by_source)
    clauses.push_back(fmt::format("{} from {}", formats::join(metrics, ", "), source));
  if (clauses.empty()) return "";
  const bool lacks_loss =
      metrics_by_source.contains(measure::describe_source(measure::kFromProbe)) &&
      std::ranges::count(results.columns, measure::kLoss) == 0;
  return fmt::format("Sources: {}.{}", formats::join(clauses, "; "),
                     lacks_loss ? " No source has the loss; --probe-loss records it." : "");
}

void Parameters::classify(const std::vector<const Value*>& cases) {
  for (const Value* params : cases) {
    for (const auto& [name, value] : params->map()) add_once(all, name);
  }
  for (const std::string& name : all) {
    if (count_distinct(cases, {name}) > 1) {
      varying.push_back(name);
    } else if (std::string constant = assignments(*cases.front(), {name}); !constant.empty()) {
      constants.push_back(std::move(constant));
    }
  }
  identifying = fewest_that_identify(cases, varying);
  const bool has_long_labels = std::ranges::any_of(cases, [&](const Value* params) {
    return assignments(*params, varying).size() > kLongestLabel;
  });
  in_labels = has_long_labels ? identifying : varying;
}

std::string assignments(const Value& params, const Names& names) {
  std::string out;
  for (const std::string& name : names) {
    const std::string text = text_of(params[name]);
    if (!text.empty()) out.append(out.empty() ? "" : ", ").append(name).append("=").append(text);
  }
  return out;
}

Names without(Names names, const Names& unwanted) {
  std::erase_if(names,
                [&](const std::string& name) { return std::ranges::count(unwanted, name) > 0; });
  return names;
}

std::vector<Ratio> ratios_in_use(const Results& results) {
  std::vector<Ratio> used = results.ratios;
  std::erase_if(used, [&](const Ratio& ratio) {
    return std::ranges::none_of(results.cases, [&](const CaseResult& result) {
      return result.ratios.contains(ratio.name);
    });
  });
  return used;
}

Figure example_of(const Results& results, const std::string& metric) {
  Figure example;
  for (const CaseResult& result : results.cases) {
    const auto found = result.metrics.find(metric);
    if (found == result.metrics.end()) continue;
    example = found->second;
    if (example.value) break;
  }
  return example;
}

const RunResult* worst_run(const CaseResult& result) {
  auto found = std::ranges::find(result.runs, Status::failed, &RunResult::status);
  if (found == result.runs.end()) {
    found = std::ranges::find_if(result.runs,
                                 [](const RunResult& run) { return run.status != Status::ok; });
  }
  return found == result.runs.end() ? nullptr : &*found;
}

std::string own_directory(const Results& results) {
  return results.origin.empty() ? results.directory : "";
}

std::int64_t step_at(const Curve& curve, std::size_t index) {
  return curve.steps.size() == curve.values.size() ? curve.steps[index]
                                                   : static_cast<std::int64_t>(index) + 1;
}

std::optional<double> number_of(const Value& value) {
  const auto number = value.if_number();
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string text_of(const Value& value) { return value.is_scalar() ? value.text() : ""; }

}  // namespace runbench::reports
