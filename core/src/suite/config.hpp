// A suite in typed form. The table in keys.cpp says which key fills which member, and all code
// after this point reads the members instead of the keys.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "runbench/plugin/value.hpp"

namespace runbench::suite {

constexpr int kMaxRepeat = 100'000;

/// How the runs are executed, whatever their cases. Times are in seconds.
struct Policy {
  int repeat = 1;
  int retries = 0;
  bool fail_fast = false;
  bool telemetry = true;
  bool pack = false;
  bool profile = false;  ///< Whether profiled runs follow the measured ones.
  std::optional<double> timeout;
  std::optional<double> stall;
  std::optional<double> startup;  ///< The time that is allowed before the first step.
  double grace = 5;               ///< The time between SIGTERM and SIGKILL.
  bool slurm = false;             ///< Whether the executor is Slurm.
  int queue_limit = 50;           ///< The most jobs that are submitted to Slurm at once.
  bool detach = false;
  bool follow = false;  ///< Whether the observer gets the trainers' output.
  Value devices;        ///< The devices that the user chose, or null.
  bool confirm = true;  ///< Whether a suspected regression is run again before it counts.
  std::optional<double> confirm_budget;
};

/// What the user said about the gate of one metric. An absent member keeps the gate's default.
struct GateSetting {
  std::string metric;
  Location where;
  bool is_off = false;
  std::optional<double> margin;
  std::optional<bool> every_step;
  std::optional<bool> two_sided;
};

/// How results are compared with a baseline.
struct Judging {
  std::optional<std::filesystem::path> baseline;
  std::optional<std::filesystem::path> history;
  std::optional<double> margin;
  std::vector<GateSetting> gates;
  Value::List ignore;  ///< The names of the parameters that pairing leaves out.
  bool subset = false;
  bool strict = false;
};

/// What each job asks of Slurm. A member is null if the suite leaves it out.
struct SlurmSettings {
  Value partition;
  Value account;
  Value time;
  Value nodes;
  Value gpus;
  Value options;
};

/// A member remains a `Value` if it can only be checked against a plugin or a case, as is true of
/// any text with placeholders. An error can then still point into the user's file.
struct Config {
  Value plugin;
  Value options;
  Value arguments;
  Value matrix;
  Value::List zip;  ///< Each item is a list of the names of axes that advance together.
  Value::List exclude;
  Value only;
  Value::List prune;

  Value env;
  Value cwd;
  Value::List setup;
  Value wrap;
  std::optional<std::string> python;  ///< An absolute path, or a name to find on PATH.
  std::optional<std::filesystem::path> ssh_config;
  std::optional<int> max_steps;
  bool probe = true;
  bool probe_loss = false;
  std::optional<int> seed;
  SlurmSettings slurm;

  std::optional<std::filesystem::path> out;
  bool reuse = false;
  bool dry_run = false;

  Policy policy;
  Judging judging;

  /// The tree that this was read from. It is kept to be stored, and to be searched for a text.
  Value document;

  /// Returns where the user wrote the key of a member, as in `where(&Policy::pack)`.
  Location where(auto member) const;
};

/// Reads and checks the keys that the table has. Other keys are left to `check_suite_keys`.
Config read_config(Value document);

/// Release 0.1 checked a key such as `strict` only if the command used it, and stored it either
/// way. This drops such a key if it is invalid. Any other invalid key means that the file is
/// damaged.
Value without_invalid_unused_keys(Value stored);

/// Throws for a top-level key that the table lacks. The plugin's options serve for the hint.
void check_suite_keys(const Value& document, const std::vector<std::string>& option_names);

/// Throws if `overrides` has a key that `resume` may not change.
void check_resumable(const Value& overrides);

/// Returns the stored config with the overrides of `resume` applied.
Config resumed_config(const Config& stored, const Value& overrides);

/// Returns the document without the keys that apply to one call only, and so are never stored.
Value without_session_keys(Value document);

/// Returns the document with an absolute path in each key that holds a path, so that it means the
/// same from any directory. The plugin's options are left as they are.
Value with_absolute_keys(Value document);

/// Returns the member of `config`, or of the part of it that has that member.
template <class Part, class T>
auto& member_of(auto& config, T Part::*member) {
  if constexpr (std::is_same_v<Part, Policy>) {
    return config.policy.*member;
  } else if constexpr (std::is_same_v<Part, Judging>) {
    return config.judging.*member;
  } else if constexpr (std::is_same_v<Part, SlurmSettings>) {
    return config.slurm.*member;
  } else {
    return config.*member;
  }
}

/// Returns the name of the key that fills the member of `config` at that address.
std::string_view key_at(const Config& config, const void* address);

/// Returns the name of a member's key, for code that edits a document before it is planned.
std::string_view key_of(auto member) {
  static const Config config;
  return key_at(config, &member_of(config, member));
}

/// Returns the document without the keys of those members.
Value without(Value document, auto... members) {
  (document.erase(key_of(members)), ...);
  return document;
}

Location Config::where(auto member) const { return document[key_of(member)].where(); }

}  // namespace runbench::suite
