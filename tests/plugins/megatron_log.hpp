// Writes logs in Megatron's format, for the mindspeed plugin's tests.
#pragma once

#include <fmt/format.h>

#include <string>

#include "formats/json.hpp"
#include "plugins/log_figures.hpp"

namespace runbench::test {

inline std::string megatron_record(int iteration, int planned, const std::string& fields,
                                   int skipped = 0, int nan = 0) {
  return fmt::format(
      " [2025-05-06 15:54:26] iteration {:8}/{:8} | consumed samples: {:12} | {} number of skipped "
      "iterations: {:3} | number of nan iterations: {:3} |\n",
      iteration, planned, iteration * 16, fields, skipped, nan);
}

inline std::string megatron_memory(int rank, double allocated, double most, int iteration = 1) {
  return fmt::format(
      "[Rank {}] (after {} iterations) memory (MB) | allocated: {} | max allocated: {} | reserved: "
      "60000.0 | max reserved: 60000.0",
      rank, iteration, allocated, most);
}

/// The log of a run that has the series of a baseline. A null is a field left out.
inline std::string megatron_log(const Value& series, bool is_precise = false) {
  const int planned = static_cast<int>(series["lm loss"].list().size());
  std::string log;
  for (int i = 0; i < planned; ++i) {
    const auto field = [&](const char* key, const std::string& format) {
      const Value::List& values = series[key].list();
      const auto at = static_cast<std::size_t>(i);
      return at < values.size() && !values[at].is_null()
                 ? fmt::format(fmt::runtime(format), values[at].number())
                 : "";
    };
    log += megatron_record(
        i + 1, planned,
        field("time info", "elapsed time per iteration (ms): {:.1f} | ") +
            field("throughput", "throughput per GPU (TFLOP/s/GPU): {:.1f} | ") +
            field("lm loss", is_precise ? "lm loss: {:.16f} | " : "lm loss: {:.6E} | ") +
            "loss scale: 1.0 |" +
            field("grad norm", is_precise ? " grad norm: {:.16f} |" : " grad norm: {:.3f} |"));
  }
  for (const Value& entry : series["memo info"].list()) {
    log += megatron_memory(static_cast<int>(entry["rank"].integer()),
                           entry["allocated memory"].number(),
                           entry["max allocated memory"].number()) +
           '\n';
  }
  return log;
}

inline std::vector<double> numbers_in(const Value& list) {
  std::vector<double> numbers;
  for (const Value& item : list.list()) {
    if (!item.is_null()) numbers.push_back(item.number());
  }
  return numbers;
}

inline std::vector<double> curve_of(const Value& run, const std::string& metric) {
  return numbers_in(run["curves"][metric]["values"]);
}

}  // namespace runbench::test
