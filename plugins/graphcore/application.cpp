#include "application.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/files.hpp"
#include "formats/json.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"

namespace runbench::graphcore {
namespace fs = std::filesystem;
namespace {

constexpr std::int64_t kIpusOfPod = 64;
constexpr int kLargestCount = 65536;  ///< No product of the counts can overflow.

std::int64_t setting(const Value& section, const std::string& key, const Value& overridden,
                     const fs::path& file) {
  if (overridden.is_null() && section[key].is_null())
    throw Error(Location{file}, "the config has no '" + key + "'");
  return formats::count_of(overridden.is_null() ? Value(section[key]).at({file}) : overridden, 1,
                           kLargestCount);
}

void check_fits(const Config& config, const Value& hosts, const fs::path& file) {
  if (config.replicas * config.ipus_per_replica != kIpusOfPod) {
    throw Error(
        Location{file},
        fmt::format("{} replicas of {} IPUs are {} IPUs, but a POD64 has {}", config.replicas,
                    config.ipus_per_replica, config.replicas * config.ipus_per_replica, kIpusOfPod),
        "change 'replicas' or 'pipeline_device_mapping'");
  }
  const auto instances = static_cast<std::int64_t>(hosts.list().size());
  if (config.replicas % instances == 0) return;
  std::vector<std::string> divisors;
  for (std::int64_t count = 1; count <= config.replicas; ++count) {
    if (config.replicas % count == 0) divisors.push_back(std::to_string(count));
  }
  throw Error(hosts.where(),
              fmt::format("{} hosts cannot share {} replicas evenly", instances, config.replicas),
              "name this many hosts: " + formats::join(divisors, ", "));
}

/// The trainer loses one step when it drops the last partial batch, and rounds its steps down to a
/// multiple of the number of instances. It must log two records, because the first includes
/// compilation.
void check_leaves_a_timed_step(const Config& config, const Value& samples, std::int64_t instances) {
  const std::int64_t records = std::max<std::int64_t>(2, instances);
  const std::int64_t least = (records * config.steps_per_record + 1) * config.global_batch;
  if (samples.integer() >= least) return;
  throw Error(samples.where(),
              fmt::format("{} samples leave no timed step, with a global batch of {} on {}",
                          samples.text(), config.global_batch, formats::counted(instances, "host")),
              fmt::format("give --samples {} or more", least));
}

}  // namespace

fs::path find_application(const Value& root) {
  return formats::find_project({"graphcore/examples", "nlp/bert/tensorflow2", "configs/"}, root);
}

std::string sequence_length(const std::string& phase) { return phase == "1" ? "128" : "384"; }

Config read_config(const fs::path& application, const Value& options,
                   const std::vector<Word>& arguments) {
  const std::string& phase = options["phase"].text();
  Config config{fmt::format("configs/pretrain_{}_{}_phase{}_{}.json", options["model"].text(),
                            sequence_length(phase), phase, options["pod"].text())};
  const fs::path file = application / config.name;
  if (phase == "2" && !fs::exists(file)) {
    throw Error(fmt::format("there is no phase 2 config for {} on a {}: '{}' does not exist",
                            options["model"].text(), options["pod"].text(), file.string()),
                "Graphcore has one only for large; use --phase 1");
  }
  const Value document = formats::read_json(file);
  const auto batch = [&](const std::string& key) {
    const std::string flag = "--global-batch." + formats::replaced(key, "_", "-");
    return setting(document["global_batch"], key, value_of_flag(arguments, flag), file);
  };
  config.replicas = batch("replicas");
  const std::int64_t accumulation = batch("grad_acc_steps_per_replica");
  config.global_batch = batch("micro_batch_size") * config.replicas * accumulation;
  if (const Value& steps = document["global_batches_per_log"]; !steps.is_null())
    config.steps_per_record = formats::count_of(steps, 1, kLargestCount);

  const Value::List& stages = document["ipu_config"]["pipeline_device_mapping"].list();
  if (stages.empty()) throw Error(Location{file}, "the config has no 'pipeline_device_mapping'");
  for (const Value& ipu : stages)
    config.ipus_per_replica = std::max<std::int64_t>(
        config.ipus_per_replica, formats::count_of(Value(ipu).at({file}), 0, kLargestCount) + 1);
  if (stages.size() > 1 && accumulation % static_cast<std::int64_t>(2 * stages.size()) != 0) {
    throw Error(
        Location{file},
        fmt::format("{} accumulation steps are not a multiple of twice the {} pipeline stages",
                    accumulation, stages.size()));
  }

  check_fits(config, options["hosts"], file);
  if (!options["samples"].is_null())
    check_leaves_a_timed_step(config, options["samples"], std::ssize(options["hosts"].list()));
  return config;
}

Value value_of_flag(const std::vector<Word>& arguments, const std::string& flag) {
  Value value;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string word = arguments[i].shown();
    if (word == flag && i + 1 < arguments.size())
      value = Value(arguments[i + 1].shown()).at({flag});
    if (word.starts_with(flag + '=')) value = Value(word.substr(flag.size() + 1)).at({flag});
  }
  return value;
}

}  // namespace runbench::graphcore
