// Finds misspelt metrics. The core keeps a metric of any name, so a typo would otherwise only leave
// a column empty, or a speed without its gate.
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "conformance/rules.hpp"
#include "formats/text.hpp"
#include "measure/metrics.hpp"

namespace runbench::conformance {
namespace {

std::vector<std::string> shared_names() {
  return {measure::kThroughput, measure::kLoss, measure::kStepTime, measure::kPeakMemory};
}

std::string digits_of(std::string name) {
  std::erase_if(name, [](char c) { return !scan::is_digit(c); });
  return name;
}

bool contains_other(const std::string& a, const std::string& b) {
  return scan::contains(a, b) || scan::contains(b, a);
}

/// Related metrics have similar names too, such as `p50` and `p90`, `loss` and `loss_scale`, or
/// `step_size` and `step_time`. Those do not count.
bool is_typo_of(const std::string& typed, const std::string& meant) {
  const std::string a = scan::lower_case(typed);
  const std::string b = scan::lower_case(meant);
  const bool is_close = formats::closest(a, {b}) || formats::closest(b, {a});
  if (typed == meant || digits_of(a) != digits_of(b) || !is_close) return false;
  if (a.size() != b.size())
    return !contains_other(a, b) ||
           std::max(a.size(), b.size()) == std::min(a.size(), b.size()) + 1;
  const int changed =
      std::inner_product(a.begin(), a.end(), b.begin(), 0, std::plus(), std::not_equal_to());
  return changed <= 1 || std::ranges::is_permutation(a, b);
}

bool appears_in(const std::vector<SampleLog>& logs, const std::string& name) {
  return std::ranges::any_of(logs, [&](const SampleLog& log) {
    return std::ranges::any_of(
        log.lines, [&](const SampleLine& line) { return scan::contains(line.text, name); });
  });
}

bool is_described(const Description& description, const std::string& name) {
  return std::ranges::count(description.metrics, name, &Metric::name) > 0;
}

}  // namespace

void require_correct_described_names(const Description& description) {
  for (const Metric& metric : description.metrics) {
    for (const std::string& shared : shared_names()) {
      if (metric.better || is_described(description, shared) || !is_typo_of(metric.name, shared))
        continue;
      throw Error(
          fmt::format("the metric '{}' looks like a misspelt shared name", metric.name),
          fmt::format("did you mean '{}'? If not, give the metric a `better` direction", shared));
    }
  }
}

void require_correct_reported_names(const Subject& subject, const MetricNames& names) {
  const Description& description = subject.plugin.description();
  std::vector<std::string> known = shared_names();
  for (const Metric& metric : description.metrics) known.push_back(metric.name);
  for (const std::string& name : names.reported) {
    if (is_described(description, name) || names.described.contains(name)) continue;
    for (const std::string& meant : known) {
      if (!is_typo_of(name, meant)) continue;
      // A parser may pass on the log's own keys. Such a key is a typo only if it leaves a described
      // metric without values, and is more than a variant such as `val_loss` beside `eval_loss`.
      const bool leaves_empty = is_described(description, meant) && !names.reported.contains(meant);
      if (appears_in(subject.logs, name) && (!leaves_empty || contains_other(name, meant)))
        continue;
      throw Error(
          fmt::format("the parser reports the metric '{}', which nothing describes", name),
          fmt::format("did you mean '{}'? If not, add '{}' to the description", meant, name));
    }
  }
}

}  // namespace runbench::conformance
