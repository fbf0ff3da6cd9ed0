// Reads and writes quantities in the forms that people use.
#pragma once

#include <string>

#include "runbench/plugin/value.hpp"

namespace runbench::formats {

/// Returns the seconds in `90`, `500ms`, `30s`, `5m`, `1.5h`, `1h30m` or `2d`. Throws unless they
/// are above zero.
double parse_duration(const Value& value);

/// Returns the fraction in `2%` or `0.02`. A bare 1 or more could mean either, and is refused.
double parse_fraction(const Value& value);

/// Returns text such as "0.25 s", "42 s", "5 min 3 s" or "2 h 10 min".
std::string format_duration(double seconds);

/// Returns text such as "512 MiB" or "1.5 GiB".
std::string format_bytes(std::uintmax_t bytes);

/// Writes at least four significant digits, and groups thousands, as in "6,311" and "0.001250".
std::string format_figure(double value);

}  // namespace runbench::formats
