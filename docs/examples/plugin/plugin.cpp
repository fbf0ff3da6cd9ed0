#include <runbench/plugin/sdk.hpp>

namespace {

using namespace runbench;

Description describe() {
  return {
      .name = "mytrainer",
      .summary = "training speed by batch size",
      .options = {{.name = "batch",
                   .type = OptionType::integer,
                   .help = "Sets the number of samples in each step.",
                   .default_value = 64,
                   .minimum = 1,
                   .axis = true}},
      .metrics = {{.name = "throughput", .unit = "samples/s", .warmup = 2, .required = true},
                  {.name = "loss", .summary = Summary::last, .curve = true}},
  };
}

/// Turns a case into a command, which runbench starts.
class TrainerLauncher final : public Launcher {
 public:
  Plan plan(const Case& point, const Context& /*context*/) override {
    const std::string batch = point.options["batch"].text();
    return {.commands = {{.argv = {"runbench-demo-trainer", "--steps=20", "--batch=" + batch}}}};
  }
};

/// Reads "step 3  loss 2.25  5120.5 samples/s  12.5 ms".
class TrainerParser final : public LogParser {
 public:
  bool detect(std::string_view line) const override {
    return line.starts_with("step ") && scan::contains(line, " samples/s");
  }

  void parse(std::string_view line, Samples& out) override {
    if (line == "training done") out.complete();
    if (!detect(line)) return;
    const auto step = scan::as_step(scan::field(line, "step"));
    std::string_view rest = scan::after(line, "loss").value_or("");
    const auto loss = scan::take_number(rest);
    const auto rate = scan::take_number(rest);
    if (!step || !loss || !rate) return;
    out.add("loss", *loss, {.step = *step});
    out.add("throughput", *rate, {.step = *step});
  }
};

/// Names the fastest case that passed.
class BestReporter final : public Reporter {
 public:
  std::string format() const override { return "mytrainer-best"; }

  std::string report(const Results& results) override {
    std::string best = "none";
    double highest = 0;
    for (const CaseResult& result : results.cases) {
      const double rate = value_of(result.metrics, "throughput").value_or(0);
      if (result.status != Status::ok || rate <= highest) continue;
      best = result.id;
      highest = rate;
    }
    return best + '\n';
  }
};

}  // namespace

RUNBENCH_PLUGIN(describe(), TrainerLauncher, TrainerParser, BestReporter)
