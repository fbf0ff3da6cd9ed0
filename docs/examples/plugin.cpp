// A whole plugin: it times `dd` at several block sizes.
#include <runbench/plugin/sdk.hpp>

namespace {

using namespace runbench;

class DdLauncher final : public Launcher {
 public:
  Plan plan(const Case& point, const Context& /*context*/) override {
    const Word block = "bs=" + point.options["block"].text() + "K";
    return {.commands = {{.argv = {"dd", "if=/dev/zero", "of=" + Word::run_dir() + "/data", block,
                                   "count=16"},
                          .env = {{"LC_ALL", "C"}}}}};
  }
};

/// Reads "65536 bytes (66 kB, 64 KiB) copied, 0.0001 s, 655 MB/s".
class DdParser final : public LogParser {
 public:
  void parse(std::string_view line, Samples& out) override {
    const auto seconds = scan::field(line, "copied,");
    const auto bytes = scan::take_number(line);
    if (!seconds || !bytes) return;
    out.add("throughput", {bytes->value / seconds->value / 1e6});
    out.complete();
  }
};

class BestReporter final : public Reporter {
 public:
  std::string format() const override { return "best"; }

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

Description describe() {
  return {
      .name = "disk",
      .summary = "write speed by block size",
      .options = {{.name = "block",
                   .type = OptionType::integer,
                   .help = "block size in KiB",
                   .default_value = 64,
                   .minimum = 1,
                   .axis = true}},
      .metrics = {{.name = "throughput", .unit = "MB/s", .required = true}},
  };
}

}  // namespace

RUNBENCH_PLUGIN(describe(), DdLauncher, DdParser, BestReporter)
