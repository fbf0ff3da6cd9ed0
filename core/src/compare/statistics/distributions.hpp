// The probability distributions that the statistical tests use.
#pragma once

namespace runbench::comparison {

/// Returns the probability that Student's t exceeds `t`.
double t_tail(double t, double dof);

/// Returns the value that Student's t exceeds with that probability.
double t_quantile(double probability, double dof);

/// Returns the probability that the ratio of two estimates of one variance exceeds `ratio`.
double f_tail(double ratio, double upper_dof, double lower_dof);

/// Return the mean and the variance of log(estimated variance / true variance).
double log_variance_bias(double dof);
double log_variance_spread(double dof);

}  // namespace runbench::comparison
