#pragma once

#include "measure/log_reader.hpp"
#include "measure/outcome.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin/plugin.hpp"
#include "support/workspace.hpp"

namespace runbench::test {

/// Reads lines such as `step 3 loss 2.5`. The line `start` begins an attempt, and `end` closes it.
class StepParser final : public LogParser {
 public:
  void parse(std::string_view line, Samples& out) override {
    if (line == "start") out.begin_attempt();
    if (line == "end") out.complete();
    const auto step = scan::as_step(scan::field(line, "step"));
    if (const auto loss = scan::field(line, "loss"); step && loss) out.add("loss", *loss, {*step});
  }
};

class LogReading : public ::testing::Test {
 protected:
  LogReading() { catalog_.add(make_plugin<StepParser>({.name = "steps"})); }

  RunResult read(std::string_view log, std::size_t chunk = 4096,
                 const Metric& metric = {.name = "loss"}) {
    measure::LogReader reader({.parsers = {{"steps"}}, .metrics = {metric}}, catalog_, "log");
    for (std::size_t at = 0; at < log.size(); at += chunk) reader.feed(log.substr(at, chunk));
    reader.end_file(false);
    return measure::outcome_of_log(std::move(reader).finish());
  }

 private:
  loader::Catalog catalog_;
};

}  // namespace runbench::test
