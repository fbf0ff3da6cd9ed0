#include "suite/policy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "formats/units.hpp"

namespace runbench::suite {
namespace {

/// Start-up and compilation take several times as long as a stretch between logged steps.
constexpr double kStartupPerStall = 5;

/// Each has a thread that waits for it.
constexpr int kMostJobs = 1000;

std::optional<double> duration(const Value& value) {
  return value.is_null() ? std::nullopt : std::optional(formats::parse_duration(value));
}

void read_executor(const Value& document, Policy& policy) {
  const Value& executor = document["executor"];
  policy.slurm = executor == "slurm";
  if (!executor.is_null() && !policy.slurm && executor != "local") {
    throw Error(executor.where(), "there is no executor " + executor.quoted(),
                formats::suggest(executor.text(), {"local", "slurm"}));
  }
  if (const Value& jobs = document["slurm"]["jobs"]; !jobs.is_null())
    policy.queue_limit = std::min(formats::count_of(jobs, 1), kMostJobs);
  policy.detach = formats::flag_of(document["detach"]);
  if (policy.detach && !policy.slurm) {
    throw Error(document["detach"].where(), "only Slurm's jobs can go on without runbench",
                "add --executor slurm; or start runbench under nohup or tmux");
  }
  if (policy.slurm && (policy.pack || !document["devices"].is_null())) {
    throw Error(document[policy.pack ? "pack" : "devices"].where(),
                "Slurm chooses the devices of each job", "ask for them with 'gpus' under 'slurm:'");
  }
}

}  // namespace

Policy policy_of(const Value& document) {
  Policy policy;
  if (const Value& repeat = document["repeat"]; !repeat.is_null())
    policy.repeat = formats::count_of(repeat, 1, kMaxRepeat);
  if (const Value& retries = document["retries"]; !retries.is_null())
    policy.retries = formats::count_of(retries, 0);
  policy.fail_fast = formats::flag_of(document["fail_fast"], policy.fail_fast);
  policy.telemetry = formats::flag_of(document["telemetry"], policy.telemetry);
  policy.pack = formats::flag_of(document["pack"], policy.pack);
  policy.follow = formats::flag_of(document["follow"]);
  policy.timeout = duration(document["timeout"]);
  policy.stall = duration(document["stall"]);
  policy.startup = duration(document["startup"]);
  if (policy.stall && !policy.startup) policy.startup = *policy.stall * kStartupPerStall;
  policy.grace = duration(document["grace"]).value_or(policy.grace);
  read_executor(document, policy);
  return policy;
}

void check_run_count(std::size_t cases, const Value& document) {
  const int repeat = policy_of(document).repeat;
  if (cases * static_cast<std::size_t>(repeat) <= kMaxRuns) return;
  throw Error(document["repeat"].where(),
              fmt::format("{} cases, {} times each, are more than the limit of {} runs", cases,
                          repeat, kMaxRuns),
              "repeat them less often, or choose some with --only");
}

const std::vector<std::string>& resumable_keys() {
  static const std::vector<std::string> keys{"timeout", "stall",     "startup", "grace",
                                             "retries", "fail_fast", "devices", "telemetry",
                                             "pack",    "detach",    "follow"};
  return keys;
}

void forget_session(Value& document) {
  for (const char* key : {"out", "reuse", "detach", "follow"}) document.erase(key);
}

void check_suite_keys(const Value& document, const std::vector<std::string>& option_names) {
  std::vector<std::string> known{
      "plugin", "options", "arguments", "matrix", "zip",        "exclude", "only",
      "env",    "cwd",     "setup",     "wrap",   "python",     "repeat",  "out",
      "reuse",  "dry_run", "baseline",  "gates",  "margin",     "ignore",  "subset",
      "strict", "history", "executor",  "slurm",  "ssh_config", "prune"};
  known.insert(known.end(), resumable_keys().begin(), resumable_keys().end());
  Value checked;
  for (const auto& [key, value] : document.map()) {
    if (key.starts_with("x-")) continue;  // A place to keep YAML anchors.
    if (std::ranges::count(known, key) == 0 && std::ranges::count(option_names, key) > 0) {
      throw Error(value.where(), "a suite has no key '" + key + "'",
                  "it is an option of the plugin: put it under 'options:'");
    }
    checked.set(key, value);
  }
  formats::check_keys(checked, known, "a suite");
}

}  // namespace runbench::suite
