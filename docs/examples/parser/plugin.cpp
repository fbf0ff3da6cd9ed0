#include <runbench/plugin/sdk.hpp>

namespace {

using namespace runbench;

Description describe() {
  return {
      .name = "mytrainer",
      .summary = "reads the logs of mytrainer",
      .metrics = {{.name = "throughput", .unit = "tokens/s", .warmup = 1, .required = true},
                  {.name = "loss", .curve = true},
                  {.name = "peak_memory", .unit = "GiB"}},
      // runbench already knows the errors of Python, CUDA, NCCL and the usual launchers.
      .errors = {{.pattern = R"(shard \d+ is corrupt)",
                  .kind = FailureKind::usage,
                  .hint = "prepare the data again"}},
  };
}

/// Reads "[mytrainer] it=3 loss=2.25 tokens/s=12.3k mem=1.5GiB".
class TrainerParser final : public LogParser {
 public:
  bool detect(std::string_view line) const override { return scan::contains(line, "[mytrainer] "); }

  void parse(std::string_view line, Samples& out) override {
    if (line.ends_with("[mytrainer] finished")) steps_.complete(out);
    scan::read_key_values(line, record_);
    const auto step = scan::as_step(record_["it"]);
    if (!step) return;
    const Samples::Point at{.step = *step, .rank = scan::rank(line)};
    steps_.observe({at.step, at.rank}, out);

    const auto add = [&](const char* metric, const char* key, const char* unit) {
      const scan::Field* field = record_.find(key);
      if (field == nullptr) return;
      if (const auto number = field->in(unit)) return out.add(metric, *number, at);
      out.unreadable(metric, field->text);
    };
    add("loss", "loss", "");
    add("throughput", "tokens/s", "");
    add("peak_memory", "mem", "GiB");
  }

 private:
  scan::Record record_;
  scan::StepTracker steps_;
};

}  // namespace

RUNBENCH_PLUGIN(describe(), TrainerParser)
