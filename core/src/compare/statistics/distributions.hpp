// The probability distributions that verdicts rest on.
#pragma once

namespace runbench::comparison {

/// The chance that Student's t exceeds `t`.
double t_tail(double t, double dof);

/// The value that Student's t exceeds with that chance.
double t_quantile(double chance, double dof);

/// The chance that a ratio of two estimates of one variance exceeds `ratio`.
double f_tail(double ratio, double upper_dof, double lower_dof);

/// Of the logarithm of a variance estimate, less that of the true variance.
double log_variance_bias(double dof);
double log_variance_spread(double dof);  ///< As a variance.

}  // namespace runbench::comparison
