#include "compare/statistics/noise.hpp"

#include <boost/math/distributions/fisher_f.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>

#include <algorithm>
#include <cmath>

#include "measure/aggregate.hpp"

namespace runbench::comparison {
namespace {

/// Fewer cases than this cannot show whether their noise is alike.
constexpr std::size_t kFewestToShrink = 4;
/// A case gains at most this many degrees of freedom from the other cases.
constexpr double kMostBorrowed = 30;
/// A case keeps its own noise if a typical case is less likely than this to be as noisy.
constexpr double kOutlierProbability = 0.01;

/// Unlike a sum divided by the count, this is exact if all values are equal.
double running_mean(std::span<const double> values) {
  double mean = 0;
  double count = 0;
  for (const double value : values) mean += (value - mean) / ++count;
  return mean;
}

double relative_squares(std::span<const double> values) {
  const double mean = running_mean(values);
  double sum = 0;
  for (const double value : values) sum += std::pow(value / mean - 1, 2);
  return sum;
}

std::optional<Noise> noise_from(double squares, double dof) {
  if (dof < 1 || !std::isfinite(squares)) return std::nullopt;
  return Noise{std::sqrt(squares / dof), dof};
}

/// Returns the degrees of freedom, up to `most`, at which a log variance has that variance.
double dof_with_spread(double spread, double most) {
  double low = 0;
  double high = most;
  while (high - low > 1e-3) {
    const double middle = (low + high) / 2;
    (log_variance_spread(middle) > spread ? low : high) = middle;
  }
  return high;
}

/// Fits a scaled F distribution to the variances, by the moments of their logarithms. The spread
/// that sampling error does not explain is taken as a real difference between the cases.
Noise typical_noise(const std::vector<Noise>& cases) {
  const auto count = static_cast<double>(cases.size());
  std::vector<double> logs;
  double sampling_variance = 0;
  double all_dof = 0;
  for (const Noise& noise : cases) {
    logs.push_back(2 * std::log(noise.sd) - log_variance_bias(noise.dof));
    sampling_variance += log_variance_spread(noise.dof) / count;
    all_dof += noise.dof;
  }
  const double mean = running_mean(logs);
  double spread = 0;
  for (const double log : logs) spread += std::pow(log - mean, 2) / (count - 1);
  const double dof =
      dof_with_spread(spread - sampling_variance, std::min(kMostBorrowed, all_dof / 2));
  return {std::exp((mean + log_variance_bias(dof)) / 2), dof};
}

namespace math = boost::math;

/// By default Boost works in long double, which is several times as slow.
using InDouble = math::policies::policy<math::policies::promote_double<false>>;
using StudentsT = math::students_t_distribution<double, InDouble>;
using FisherF = math::fisher_f_distribution<double, InDouble>;

}  // namespace

double Noise::variance_of_mean(double runs) const {
  return sd * sd / runs + shared * shared * std::max(0.0, 1 - runs_per_session / runs);
}

std::vector<double> run_values(const CaseResult& result, const std::string& metric) {
  const auto mean = result.metrics.find(metric);
  if (mean == result.metrics.end()) return {};
  const bool any_ok = std::ranges::count(result.runs, Status::ok, &RunResult::status) > 0;
  std::vector<double> values;
  for (const RunResult& run : result.runs) {
    const auto own = run.metrics.find(metric);
    if (own == run.metrics.end() || own->second.scope != mean->second.scope ||
        own->second.source != mean->second.source)
      continue;
    const std::optional<double>& value = own->second.value;
    if (value && (any_ok ? run.status == Status::ok : measure::is_usable(run)))
      values.push_back(*value);
  }
  return values;
}

std::optional<Noise> unpaired_noise(std::span<const double> base,
                                    std::span<const double> candidate) {
  if (base.empty() || candidate.empty()) return std::nullopt;
  return noise_from(relative_squares(base) + relative_squares(candidate),
                    static_cast<double>(base.size() + candidate.size()) - 2);
}

std::optional<Noise> paired_noise(std::span<const double> base, std::span<const double> candidate) {
  const double before = running_mean(base);
  const double after = running_mean(candidate);
  double squares = 0;
  for (std::size_t i = 0; i < base.size(); ++i)
    squares += std::pow(candidate[i] / after - base[i] / before, 2) / 2;
  return noise_from(squares, static_cast<double>(base.size()) - 1);
}

Noise pooled(const Noise& a, const Noise& b) {
  const double dof = a.dof + b.dof;
  return {std::sqrt((a.sd * a.sd * a.dof + b.sd * b.sd * b.dof) / dof), dof};
}

void shrink_together(std::span<Noise* const> cases) {
  std::vector<Noise> varying;
  for (const Noise* noise : cases) {
    if (noise->sd > 0) varying.push_back(*noise);
  }
  if (varying.size() < kFewestToShrink) return;
  const Noise typical = typical_noise(varying);
  // If most cases repeat exactly, as memory figures do, a noise of 0 is real and is kept.
  const bool is_often_exact = varying.size() * 2 < cases.size();
  for (Noise* noise : cases) {
    const double ratio = std::pow(noise->sd / typical.sd, 2);
    const bool is_outlier =
        ratio == 0 ? is_often_exact : f_tail(ratio, noise->dof, typical.dof) < kOutlierProbability;
    if (!is_outlier) *noise = pooled(*noise, typical);
  }
}

double t_tail(double t, double dof) { return cdf(math::complement(StudentsT(dof), t)); }

double t_quantile(double probability, double dof) {
  return quantile(math::complement(StudentsT(dof), probability));
}

double f_tail(double ratio, double upper_dof, double lower_dof) {
  return cdf(math::complement(FisherF(upper_dof, lower_dof), ratio));
}

double log_variance_bias(double dof) {
  return math::digamma(dof / 2, InDouble()) - std::log(dof / 2);
}

double log_variance_spread(double dof) { return math::trigamma(dof / 2, InDouble()); }

}  // namespace runbench::comparison
