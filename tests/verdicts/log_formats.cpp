#include "log_formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "support/tracker_files.hpp"

namespace runbench::test {
namespace {

constexpr double kWorkInAStep = 8192;

double rate(const Step& step) { return kWorkInAStep / step.seconds; }

double mean_rate(const Training& training) {
  return kWorkInAStep * kPlannedSteps / training.back().elapsed;
}

std::string timestamp(const Step& step) {
  const auto seconds = static_cast<int>(step.elapsed);
  return fmt::format("2026-03-01 02:{:02}:{:02},{:03}", seconds / 60, seconds % 60,
                     static_cast<int>(step.elapsed * 1000) % 1000);
}

std::string no_opening() { return "starting\n"; }

LogFormat command() {
  return {.plugin = "command",
          .opening = no_opening,
          .record =
              [](const Step& step) {
                return fmt::format("step {} tps: {:.1f} loss: {:.4f} mem: {:.2f}\n", step.number,
                                   rate(step), step.loss, step.memory_gib);
              },
          .closing = [](const Training&) { return std::string("finished\n"); },
          .options = {"--metric", "throughput=tps: (\\S+)", "--metric", "loss=loss: (\\S+)",
                      "--metric", "peak_memory=mem: (\\S+)", "--done-pattern", "finished"}};
}

LogFormat torchtitan() {
  return {.plugin = "torchtitan",
          .opening =
              [] {
                return fmt::format(
                    "[titan] 2026-03-01 02:00:00,000 - root - INFO - Trainer is initialized with "
                    "total steps {} (warmup 2)\n",
                    kPlannedSteps);
              },
          .record =
              [](const Step& step) {
                return fmt::format(
                    "[titan] {} - root - INFO - step: {:2}  loss: {:7.4f}  memory: "
                    "{:.2f}GiB(50.00%)  tps: {:.0f}  mfu: 30.00%\n",
                    timestamp(step), step.number, step.loss, step.memory_gib, rate(step));
              },
          .closing =
              [](const Training& training) {
                return "[titan] " + timestamp(training.back()) +
                       " - root - INFO - Training completed\n";
              }};
}

/// The transformers Trainer with its default logging, which has no token rate.
LogFormat trainer() {
  return {.plugin = "fms",
          .opening = no_opening,
          .record =
              [](const Step& step) {
                return fmt::format(
                    "{{'loss': {:.4f}, 'grad_norm': {}, 'learning_rate': 1e-05, 'epoch': {}}}\n",
                    step.loss, step.loss / 2, step.number / 40.0);
              },
          .closing =
              [](const Training& training) {
                double loss = 0;
                for (const Step& step : training) loss += step.loss / kPlannedSteps;
                const double runtime = training.back().elapsed;
                const double peak = std::ranges::max(training, {}, &Step::memory_gib).memory_gib;
                return fmt::format(
                    "{{'train_runtime': {:.4f}, 'train_samples_per_second': {:.3f}, "
                    "'train_steps_per_second': {:.3f}, 'train_loss': {}, 'before_init_mem_gpu': 0, "
                    "'train_mem_gpu_peaked_delta': {:.0f}, 'epoch': 1.0}}\n",
                    runtime, mean_rate(training), kPlannedSteps / runtime, loss,
                    std::ldexp(peak, 30));
              }};
}

LogFormat megatron() {
  return {
      .plugin = "mindspeed",
      .opening = no_opening,
      .record =
          [](const Step& step) {
            return fmt::format(
                " iteration {0}/ {1} | consumed samples: {0} | elapsed time per iteration (ms): "
                "{2:.1f} | global batch size: 1 | lm loss: {3:.6E} | loss scale: 1.0 | grad "
                "norm: {4:.3f} | number of skipped iterations: 0 | number of nan iterations: 0 "
                "|\n[Rank 0] (after {0} iterations) memory (MB) | allocated: 1024.0 | max "
                "allocated: {5:.1f} | reserved: 60000.0 | max reserved: 60000.0\n",
                step.number, kPlannedSteps, step.seconds * 1000, step.loss, step.loss / 2,
                step.memory_gib * 1024);
          },
      .closing = [](const Training&) { return std::string("[after training is done]\n"); }};
}

LogFormat tft() {
  return {.plugin = "tft",
          .opening = no_opening,
          .record =
              [](const Step& step) {
                return fmt::format("Step {} | loss : {:.4f}  items/s : {:.1f} items/s\n",
                                   step.number - 1, step.loss, rate(step));
              },
          .closing =
              [](const Training& training) {
                return fmt::format("Finished | average_ips : {:.1f} items/s\n",
                                   mean_rate(training));
              },
          .logs_memory = false};
}

LogFormat graphcore() {
  return {
      .plugin = "graphcore",
      .opening =
          [] { return fmt::format("[1,0]<stderr>:Number of training steps: {}\n", kPlannedSteps); },
      .record =
          [](const Step& step) {
            return fmt::format(
                "[1,0]<stderr>:{} INFO batch {}: loss: {:.3f}, throughput: {:.1f} samples/sec\n",
                timestamp(step), step.number, step.loss, rate(step));
          },
      .closing = [](const Training&) { return std::string("Finished training.\n"); },
      .logs_memory = false};
}

std::string mlperf_event(double seconds, const std::string& rest) {
  return fmt::format(":::MLLOG {{\"time_ms\": {:.0f}, \"key\": {}}}\n", 1000 + seconds * 1000,
                     rest);
}

LogFormat mlperf() {
  return {.plugin = "mlperf",
          .opening = [] { return mlperf_event(0, R"("run_start")"); },
          .record =
              [](const Step& step) {
                return mlperf_event(
                    step.elapsed,
                    fmt::format(R"("tracked_stats", "value": {{"throughput": {}}})", rate(step)));
              },
          .closing =
              [](const Training& training) {
                return mlperf_event(training.back().elapsed,
                                    R"("run_stop", "metadata": {"status": "success"})");
              },
          .logs_memory = false,
          .logs_loss = false};
}

LogFormat general(const char* name, decltype(LogFormat::record) record, bool logs_memory = false) {
  return {.plugin = "general",
          .opening = no_opening,
          .record = record,
          .closing = [](const Training&) { return std::string("saving the model\n"); },
          .logs_memory = logs_memory,
          .name = name};
}

std::string key_value_record(const Step& step) {
  return fmt::format("step {}/{} | loss {:.4f} | {:.0f} tok/s | mem {:.1f} GiB\n", step.number,
                     kPlannedSteps, step.loss, rate(step), step.memory_gib);
}

std::string bar_record(const Step& step) {
  return fmt::format("\rEpoch 0: 50%|##  | {}/{} [00:10<00:10, {:.2f}s/it, loss={:.3f}]{}",
                     step.number, kPlannedSteps, step.seconds, step.loss,
                     step.number == kPlannedSteps ? "\n" : "");
}

/// Has no speed, so that the timestamps must give it.
std::string json_record(const Step& step) {
  return fmt::format("{{\"step\": {}, \"max_steps\": {}, \"loss\": {:.4f}, \"at\": \"{}\"}}\n",
                     step.number, kPlannedSteps, step.loss, timestamp(step));
}

/// Has the time so far, which must not be taken for the time of a step.
std::string table_record(const Step& step) {
  return fmt::format("{}{},{},{:.4f},{:.3f}\n",
                     step.number == 1 ? "step,max_steps,loss,time\n" : "", step.number,
                     kPlannedSteps, step.loss, step.elapsed);
}

/// Has no speed, so that the timestamps must give it.
std::string tensorboard_file(const Training& training, bool /*is_finished*/) {
  tracker::Records events;
  for (const Step& step : training) {
    events.push_back(tracker::scalar(step.number, step.elapsed, "Loss/train", step.loss));
    events.push_back(tracker::scalar(step.number, step.elapsed, "memory_gb", step.memory_gib));
  }
  return tracker::event_file(events);
}

tracker::Scalars scalars_of(const Step& step) {
  return {{"loss", step.loss}, {"memory_gb", step.memory_gib}, {"tokens_per_sec", rate(step)}};
}

std::string wandb_file(const Training& training, bool is_finished) {
  tracker::Records records;
  for (const Step& step : training)
    records.push_back(tracker::history(step.number, step.elapsed, scalars_of(step)));
  if (is_finished) records.push_back(tracker::exit_record(0));
  return tracker::wandb_file(records);
}

std::string mlflow_file(const Training& training, bool is_finished) {
  std::string inserts = tracker::insert_run("a", is_finished ? "FINISHED" : "RUNNING");
  for (const Step& step : training) {
    for (const auto& [key, value] : scalars_of(step))
      inserts += tracker::insert_metric("a", step.number, step.elapsed, key, value);
  }
  return tracker::mlflow_database(inserts);
}

std::string trainer_state_file(const Training& training, bool is_finished) {
  std::string entries;
  for (const Step& step : training) {
    entries += fmt::format(R"({}{{"loss": {}, "step": {}}})", entries.empty() ? "" : ", ",
                           tracker::json_number(step.loss), step.number);
  }
  if (is_finished) {
    entries +=
        fmt::format(R"(, {{"train_runtime": {}, "train_samples_per_second": {}, "step": {}}})",
                    training.back().elapsed, mean_rate(training), kPlannedSteps);
  }
  return fmt::format(R"({{"global_step": {}, "log_history": [{}], "max_steps": {}}})",
                     training.size(), entries, kPlannedSteps);
}

std::string lightning_file(const Training& training, bool /*is_finished*/) {
  std::string rows = "epoch,memory_gb,step,tokens_per_sec,train_loss\r\n";
  for (const Step& step : training)
    rows += fmt::format("0,{},{},{},{}\r\n", step.memory_gib, step.number, rate(step), step.loss);
  return rows;
}

std::string keras_file(const Training& training, bool /*is_finished*/) {
  std::string rows = "epoch,loss,samples_per_sec,val_loss\r\n";
  for (const Step& step : training)
    rows += fmt::format("{},{},{},NA\r\n", step.number - 1, step.loss, rate(step));
  return rows;
}

LogFormat tracked(const char* name, decltype(LogFormat::file) file, bool logs_memory = true) {
  return {.plugin = "trackers", .logs_memory = logs_memory, .name = name, .file = file};
}

LogFormat probe() {
  return {.plugin = "probe",
          .opening = [] { return std::string("{\"runbench_probe\": 1, \"rank\": 0}\n"); },
          .record =
              [](const Step& step) {
                return fmt::format(
                    "{{\"step\": {0}, \"time\": {1:.4f}, \"wait\": 1.5, \"samples\": 8}}\n"
                    "{{\"loss_of_step\": {0}, \"loss\": {2}}}\n",
                    step.number, step.seconds * 1000, step.loss);
              },
          .closing =
              [](const Training& training) {
                const double peak = std::ranges::max(training, {}, &Step::memory_gib).memory_gib;
                return fmt::format("{{\"peak_bytes\": {:.0f}}}\n{{\"end\": true}}\n",
                                   std::ldexp(peak, 30));
              }};
}

}  // namespace

const std::vector<LogFormat>& log_formats() {
  static const std::vector<LogFormat> formats{command(),
                                              torchtitan(),
                                              trainer(),
                                              megatron(),
                                              tft(),
                                              graphcore(),
                                              probe(),
                                              mlperf(),
                                              general("key_values", key_value_record, true),
                                              general("bar", bar_record),
                                              general("json_lines", json_record),
                                              general("table", table_record),
                                              tracked("tensorboard", tensorboard_file),
                                              tracked("wandb", wandb_file),
                                              tracked("mlflow", mlflow_file),
                                              tracked("trainer_state", trainer_state_file, false),
                                              tracked("lightning_csv", lightning_file),
                                              tracked("keras_csv", keras_file, false)};
  return formats;
}

}  // namespace runbench::test
