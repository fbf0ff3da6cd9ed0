#include "launch/provenance/inputs.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <sched.h>

#include <fstream>
#include <limits>

#include "formats/credentials.hpp"
#include "formats/files.hpp"
#include "formats/text.hpp"
#include "launch/code/code_record.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "runbench/plugin/scanner.hpp"
#include "store/stored_document.hpp"
#include "system/bindings.hpp"
#include "system/process.hpp"
#include "system/secrets.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

/// Outside the checkout, only code, configuration and the files that a command names count. The
/// other files that a script mentions there are mostly caches and the state of the machine.
bool is_untracked_input(const fs::path& path, const RecordedFile& file, bool is_in_checkout) {
  if (file.is_tracked || file.is_output || file.is_data || file.kind == FileKind::planned)
    return false;
  if (file.is_only_nearby()) return file.kind != FileKind::other;
  return is_in_checkout || file.is_named() || file.kind != FileKind::other ||
         is_json_configuration(path);
}

/// What the set-up built is left out, because each commit builds its own.
Value describe_untracked_files(const store::ResultDirectory& directory, const CodeRecord& record,
                               const fs::path& checkout) {
  constexpr std::size_t kMostNearbyFiles = 200;  // Each entry of a history holds the list.
  const auto setup = directory.last_try({});
  const auto began = setup ? file_status(setup->path() / "plan.json") : std::nullopt;
  const std::int64_t built_since =
      began ? began->modified : std::numeric_limits<std::int64_t>::max();

  Value::Map files;
  std::size_t nearby = 0;
  for (const auto& [path, file] : record.files) {
    const auto inside = formats::relative_inside(path, checkout);
    if (!is_untracked_input(path, file, inside.has_value()) || file.modified >= built_since ||
        (file.is_only_nearby() && ++nearby > kMostNearbyFiles))
      continue;
    files.emplace_back(inside.value_or(path).string(),
                       file.checksum ? fmt::format("crc32 {:08x}", *file.checksum)
                                     : fmt::format("{} bytes", file.size));
  }
  return files;
}

/// A variable that identifies a run or holds a path often differs each night, and would then be
/// blamed for every slow night.
bool may_be_a_setting(const std::string& name, const std::string& value) {
  static const RE2 incidental(
      "^(MLFLOW|WANDB)_|(^|_)(BRANCH|BUILD|COMMIT|DATE|HOST|HOSTNAME|ID|JOB|PID|RUN|SHA|TAG"
      "|TIMESTAMP|USER|UUID)(_|$)");
  return !RE2::PartialMatch(name, incidental) && !scan::contains(value, "/");
}

/// `recorded` holds the variables that the provenance has already.
Value describe_variables(const SuitePlan& plan, const CodeRecord& record, const Value& recorded,
                         const system::Environment& environment) {
  Value variables = Value::Map();
  for (const auto& [name, public_form] : record.variables.value_or(Variables())) {
    if (recorded.find(name) == nullptr && environment.contains(name) &&
        may_be_a_setting(name, environment.at(name)))
      variables.set(name, public_form);
  }
  const auto add = [&](const Word& word) {
    for (const auto& [kind, name] : word.parts()) {
      if (kind == Word::Kind::variable && environment.contains(name) &&
          !system::is_secret_name(name))
        variables.set(name, environment.at(name));
    }
  };
  system::for_each_word(plan.setup, add);
  for (const PlannedCase& point : plan.cases) system::for_each_word(point.plan, add);
  return variables;
}

/// These limits change a job's speed while the hardware stays the same.
Value describe_limits() {
  Value limits = Value::Map();
  if (cpu_set_t cores; ::sched_getaffinity(0, sizeof cores, &cores) == 0)
    limits.set("usable_cores", CPU_COUNT(&cores));
  for (const fs::path file : {"/sys/fs/cgroup/cpu.max", "/sys/fs/cgroup/memory.max",
                              "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"}) {
    std::ifstream stream(file);
    if (std::string line; std::getline(stream, line)) limits.set(file.filename().string(), line);
  }
  return limits;
}

}  // namespace

Value describe_suite(const store::ResultDirectory& directory) {
  using suite::Config, suite::Judging, suite::Policy;
  Value document = store::stored_suite(directory.root());
  if (document.is_null()) return document;
  detail::for_each_node(document, [](Value& node) {
    if (!node.is_string()) return;
    node = system::with_references_replaced(
        node.text(), [](const std::string& /*name*/) { return std::string(formats::kHidden); });
  });
  return system::Secrets().redacted_tree(suite::without(
      std::move(document), &Config::only, &Config::prune, &Policy::repeat, &Policy::retries,
      &Policy::fail_fast, &Policy::timeout, &Policy::stall, &Policy::startup, &Policy::grace,
      &Policy::pack, &Judging::baseline, &Judging::history, &Judging::margin, &Judging::gates,
      &Judging::ignore, &Judging::subset, &Judging::strict, &Policy::confirm,
      &Policy::confirm_budget));
}

Value with_inputs(Value provenance, const store::ResultDirectory& directory,
                  const system::Environment& environment) {
  const Value document = describe_suite(directory);
  if (document.is_null() || provenance["git"].is_null()) return provenance;
  const fs::path cwd =
      formats::nearest_existing(document[suite::key_of(&suite::Config::cwd)].text());
  const std::string checkout = system::ask_git(cwd, {"rev-parse", "--show-toplevel"}).value_or(cwd);
  const CodeRecord record = read_code_record(directory).value_or(CodeRecord());
  const Value inputs = Value::Map{
      {"checkout", checkout},
      {"suite", document},
      {"files", describe_untracked_files(directory, record, checkout)},
      {"variables",
       describe_variables(directory.sweep().plan, record, provenance["environment"], environment)},
      {"limits", describe_limits()}};
  provenance.set(store::kInputs, system::Secrets(environment).redacted_tree(inputs));
  return provenance;
}

}  // namespace runbench::launch
