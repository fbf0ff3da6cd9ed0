// The only file that includes Boost.Math.
#include "compare/statistics/distributions.hpp"

#include <boost/math/distributions/fisher_f.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <cmath>

namespace runbench::comparison {
namespace {

namespace math = boost::math;

/// By default Boost works in long double, which is several times as slow.
using InDouble = math::policies::policy<math::policies::promote_double<false>>;
using StudentsT = math::students_t_distribution<double, InDouble>;
using FisherF = math::fisher_f_distribution<double, InDouble>;

}  // namespace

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
