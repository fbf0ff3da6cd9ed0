#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "fields.hpp"
#include "runbench/plugin/sdk.hpp"
#include "samples.hpp"
#include "search.hpp"

namespace runbench::trackers {
namespace {

std::string cannot_read(const std::filesystem::filesystem_error& error) {
  return fmt::format("cannot read '{}': {}", error.path1().string(), error.code().message());
}

class TrackerParser final : public LogParser {
 public:
  explicit TrackerParser(const Value& settings) : fields_(settings["fields"]) {
    for (const auto& [name, tag] : fields_.map()) {
      if (std::ranges::count(kSharedMetrics, name, &SharedMetric::name) == 0 || !tag.is_scalar()) {
        throw Error(
            fmt::format("a tracker's tag cannot be chosen for '{}'", name),
            "--field takes loss, throughput, step_time or peak_memory, as in loss=train/ce");
      }
    }
  }

  std::optional<SavedRuns> find_runs(const std::string& path) const override {
    try {
      return find_tracked_runs(path);
    } catch (const std::filesystem::filesystem_error& error) {
      throw Error(cannot_read(error));
    }
  }

  /// A second call comes only for a launched job that left several runs. They must not be mixed.
  Value read_run(const SavedRun& run, Samples& out) override {
    if (++runs_ > 1) {
      out.discard();
      out.fail(FailureKind::no_metrics, "the job's tracker files hold more than one run",
               "name the folder of one run with --log-files");
      return {};
    }
    try {
      Recording recording = read_tracked_run(run);
      Value settings = std::move(recording.settings);
      add_samples(std::move(recording), fields_, out);
      return settings;
    } catch (const Error& error) {
      out.fail(FailureKind::no_metrics, error.what(), error.hint());
    } catch (const std::filesystem::filesystem_error& error) {
      out.fail(FailureKind::no_metrics, cannot_read(error));
    }
    return {};
  }

 private:
  Value fields_;
  int runs_ = 0;
};

Description describe() {
  return {
      .name = "trackers",
      .summary = "reads TensorBoard, W&B, MLflow, trainer_state.json and CSVLogger files",
      .options = {{.name = "fields",
                   .type = OptionType::map,
                   .help = "Names the tag that holds the loss, throughput, step_time or "
                           "peak_memory, as in loss=train/ce.",
                   .alias = "field"},
                  {.name = kWarmup,
                   .help = "Leaves this many leading logged steps out of the speed. The default, "
                           "'auto', leaves out those before the series settles."}},
      .metrics = {{.name = "throughput", .warmup = kAutoWarmup},
                  {.name = "step_time", .warmup = kAutoWarmup},
                  {.name = "peak_memory", .summary = Summary::max},
                  {.name = "loss", .summary = Summary::last}},
      .gates = {{.metric = "throughput", .automatic = true},
                {.metric = "step_time", .automatic = true},
                {.metric = "peak_memory", .automatic = true},
                {.metric = "loss", .automatic = true}},
      .trainers = {"tensorboard", "wandb", "mlflow"},
  };
}

}  // namespace
}  // namespace runbench::trackers

RUNBENCH_PLUGIN(runbench::trackers::describe(), runbench::trackers::TrackerParser)
