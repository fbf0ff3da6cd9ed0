// Picks what a test compares out of a parsed run.
#pragma once

#include "support/workspace.hpp"

namespace runbench::test {

inline Value figure(const Value& run, std::string_view metric) {
  return run["metrics"][metric]["value"];
}

/// The kind of its failure, or else its status.
inline std::string ending(const Value& run) {
  return (run["failure"].is_null() ? run["status"] : run["failure"]["kind"]).text();
}

/// A list of numbers, each in its shortest spelling, so that 110.0 equals 110 and nan equals nan.
inline Words numerals(const Value& list) {
  Words words;
  for (const Value& item : list.list()) words.push_back(Value(item.number()).text());
  return words;
}

inline Words curve(const Value& run, std::string_view metric) {
  return numerals(run["curves"][metric]["values"]);
}

}  // namespace runbench::test
