#include "launch/provenance/provenance.hpp"

#include <fmt/chrono.h>
#include <re2/re2.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "devices/pool.hpp"
#include "formats/credentials.hpp"
#include "formats/files.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "launch/code/code_files.hpp"
#include "launch/provenance/inputs.hpp"
#include "loader/contract.hpp"
#include "runbench/plugin/scanner.hpp"
#include "suite/job_environment.hpp"
#include "system/bindings.hpp"
#include "system/process.hpp"
#include "system/python.hpp"
#include "system/secrets.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

/// Returns the value in the file's first line that starts with `key`.
Value setting_in(const char* file, std::string_view key) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(key))
      return formats::replaced(
          std::string(scan::trimmed(line.substr(line.find_first_of(":=") + 1))), "\"", "");
  }
  return {};
}

Value describe_host() {
  utsname names{};
  ::uname(&names);
  return Value::Map{{"name", names.nodename},
                    {"system", setting_in("/etc/os-release", "PRETTY_NAME")},
                    {"kernel", names.release},
                    {"architecture", names.machine},
                    {"cpu", setting_in("/proc/cpuinfo", "model name")},
                    {"cores", ::sysconf(_SC_NPROCESSORS_ONLN)},
                    {"memory_bytes", ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)}};
}

/// Untracked files do not make a checkout dirty, because the results are often among them.
Value describe_checkout(const fs::path& directory) {
  const auto status = system::capture({"git", "--no-optional-locks", "-C", directory, "status",
                                       "--porcelain=v2", "--branch", "--untracked-files=no"});
  if (!status) return {};
  Value git = Value::Map{{"commit", {}}, {"branch", {}}, {"dirty", false}};
  for (const std::string& line : formats::split_list(*status, "\n")) {
    if (const auto commit = scan::after(line, "# branch.oid "); commit && *commit != "(initial)")
      git.set("commit", *commit);
    if (const auto branch = scan::after(line, "# branch.head ")) git.set("branch", *branch);
    if (!line.starts_with('#')) git.set("dirty", true);
  }
  return git;
}

/// Describes the checkout of the trainer's script, or else of its program or working directory.
Value describe_workload(const std::vector<std::string>& argv, const fs::path& cwd) {
  std::vector<std::string> code = argv;
  std::erase_if(code, [](const std::string& word) {
    return !word.ends_with(".py") && !word.ends_with(".sh");
  });
  if (scan::contains(argv.front(), "/") && !system::python_of(cwd / argv.front()))
    code.push_back(argv.front());
  for (const std::string& file : code) {
    std::error_code ignored;
    if (!fs::is_regular_file(cwd / file, ignored)) continue;
    if (Value git = describe_checkout((cwd / file).parent_path()); !git.is_null()) return git;
  }
  return describe_checkout(cwd);
}

/// Returns the interpreter behind the first word that has one, since a wrapper may come first.
std::optional<std::string> python_in(const std::vector<std::string>& argv,
                                     const system::Environment& env, const fs::path& cwd) {
  for (const std::string& word : argv) {
    const auto program = system::find_program(word, env, cwd);
    if (auto python = program ? system::python_of(*program) : std::nullopt) return python;
  }
  return std::nullopt;
}

bool affects_training(const std::string& name) {
  static const RE2 pattern(
      "PATH|(ACCELERATE|ASCEND|CCL|CUBLAS|CUDA|CUDNN|FI|GLOO|HCCL|HF|HIP|HSA|IPUOF|JAX|KMP|LD"
      "|MALLOC|MIOPEN|MKL|NCCL|NVIDIA|NVTE|OMPI|OMP|ONEAPI|OPENBLAS|POPLAR|PYTORCH|RCCL|ROCR"
      "|SLURM_JOB|SYCL|TF|TRANSFORMERS|TRITON|UCX|XLA|ZE)_.*"
      "|(CONDA_DEFAULT_ENV|PYTHON|TOKENIZER|TORCH|VIRTUAL_ENV).*",
      RE2::Latin1);
  return RE2::FullMatch(name, pattern);
}

/// This is broader than `is_secret_name`, because nothing needs these values again.
bool may_be_secret(const std::string& name) {
  const std::string rest = formats::replaced(formats::lower_case(name), "tokenizer", "");
  return std::ranges::any_of(std::array{"token", "key", "passw", "secret"},
                             [&](const char* part) { return scan::contains(rest, part); });
}

Value describe_environment(const system::Environment& env) {
  Value kept = Value::Map();
  for (const auto& [name, value] : env) {
    if (affects_training(name))
      kept.set(name, may_be_secret(name) ? std::string(formats::kHidden) : value);
  }
  return kept;
}

/// Variables that name a place or a device, or that only add messages, may differ between logins.
bool tunes_a_library(const std::string& name) {
  static const RE2 tuning(
      "(ACCELERATE|CUBLAS|CUDNN|HCCL|KMP|MALLOC|MKL|NCCL|NVTE|OMP|OPENBLAS|PYTORCH|RCCL|XLA)_.*"
      "|TORCH.*|CUDA_(LAUNCH_BLOCKING|DEVICE_MAX_CONNECTIONS)|NVIDIA_TF32_OVERRIDE|LD_PRELOAD",
      RE2::Latin1);
  static const RE2 incidental(
      "_(DEBUG|LOGS?|VERBOSE|SHOW|TIMEOUT)|(DIR|HOME|ROOT|PATH|FILE|ID|PORT|VERSION)$",
      RE2::Latin1);
  return RE2::FullMatch(name, tuning) && !RE2::PartialMatch(name, incidental);
}

Value conditions_in(const Value& provenance) {
  std::set<std::string> models;
  for (const Value& device : provenance["accelerators"]["devices"].list())
    models.insert(device["name"].text());
  Value conditions =
      Value::Map{{"the processor", provenance["host"]["cpu"]},
                 {"the number of cores", provenance["host"]["cores"]},
                 {"the accelerator", formats::join({models.begin(), models.end()}, ", ")},
                 {"the driver", provenance["accelerators"]["driver"]}};
  for (const auto& [name, value] : provenance["environment"].map()) {
    if (tunes_a_library(name)) conditions.set(name, value);
  }
  return conditions;
}

std::string changes_since(const Value& first, const Value& now) {
  std::vector<std::string> names;
  for (const Difference& difference : store::provenance_differences(first, now))
    names.push_back(difference.name);
  return formats::join(names, ", ");
}

}  // namespace

Value collect_provenance(const Plan& plan, const system::Bindings& bindings,
                         const devices::Vendor& vendor) {
  const Command& trainer = loader::trainer_of(plan);
  const system::Environment env = system::environment_of(trainer, bindings);
  const fs::path cwd = system::resolve(trainer.cwd, bindings);
  const std::vector<std::string> argv = system::resolve(trainer.argv, bindings);

  // Inside a container, the host's interpreter is not the one that runs.
  std::optional<std::string> python = plan.python.empty() ? python_in(argv, env, cwd) : plan.python;
  if (suite::container_engine(trainer.argv)) python.reset();
  Value described = python ? system::describe_python(*python, env) : Value();
  // Each clone has its own path to the environment, which is no difference between them.
  if (described.is_map() && trainer.env.contains(kRevisionVariable)) {
    described.set("executable",
                  formats::replaced(described["executable"].text(), env.at(kRevisionVariable),
                                    env.at(kCheckoutVariable)));
  }

  Value provenance = Value::Map{
      {"runbench", RUNBENCH_VERSION},
      {"started", fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr)))},
      {"host", describe_host()},
      {"accelerators", devices::describe_devices(vendor)},
      {"git", trainer.env.contains(kRevisionVariable) ? describe_checkout(env.at(kRevisionVariable))
                                                      : describe_workload(argv, cwd)},
      {"python", std::move(described)},
      {"environment", describe_environment(*bindings.environment)}};
  if (!trainer.host.empty()) {  // This machine's facts do not apply there.
    provenance.set("host", Value::Map{{"name", trainer.host}});
    for (const char* key : {"accelerators", "python", "environment"}) provenance.set(key, {});
  }
  return system::Secrets(*bindings.environment).redacted_tree(std::move(provenance));
}

Value collect_provenance(const store::ResultDirectory& directory,
                         const system::Environment& environment, const devices::Vendor& vendor) {
  const system::Bindings bindings{
      .run_dir = directory.root(), .result_dir = directory.root(), .environment = &environment};
  return collect_provenance(directory.sweep().plan.cases.front().plan, bindings, vendor);
}

void record_provenance(const store::ResultDirectory& directory,
                       const system::Environment& environment, const devices::Vendor& vendor,
                       Observer& observer) {
  const Value now = collect_provenance(directory, environment, vendor);
  const std::string changed = changes_since(directory.provenance(), now);
  directory.add_provenance(with_inputs(now, directory, environment));
  if (!changed.empty()) observer.warning("these have changed since the sweep began: " + changed);
}

std::vector<std::string> changed_conditions(const store::ResultDirectory& directory,
                                            const system::Environment& environment,
                                            const devices::Vendor& vendor) {
  const Value first = directory.provenance();
  if (first["environment"].is_null()) return {};  // No job has run on this machine.
  const Value now =
      system::Secrets(environment)
          .redacted_tree(Value::Map{{"host", describe_host()},
                                    {"accelerators", devices::describe_devices(vendor)},
                                    {"environment", describe_environment(environment)}});
  std::vector<std::string> names;
  for (const Difference& difference :
       formats::differences(conditions_in(first), conditions_in(now)))
    names.push_back(difference.name);
  return names;
}

std::optional<std::string> take_node_provenance(const store::ResultDirectory& directory,
                                                const store::RunDirectory& run,
                                                const system::Environment& environment) {
  const Value own = store::read_provenance(run.provenance_file());
  const Value first = directory.provenance();
  if (first.is_null() && !own.is_null())
    directory.add_provenance(with_inputs(own, directory, environment));
  if (first.is_null() || own.is_null()) return std::nullopt;

  // Jobs on identical nodes differ in their variables, and in how many devices they can see.
  const auto comparable_part = [](Value provenance) {
    provenance.erase("environment");
    for (const char* key : {"name", "memory_bytes"}) provenance.edit("host").erase(key);
    const Value devices = provenance["accelerators"]["devices"];
    if (devices.list().empty()) {
      provenance.erase("accelerators");
    } else {
      provenance.edit("accelerators").set("devices", devices.list().front()["name"]);
    }
    return provenance;
  };
  const std::string changed = changes_since(comparable_part(first), comparable_part(own));
  if (changed.empty()) return std::nullopt;
  return fmt::format("on {}, these differed from the sweep's first job: {}",
                     own["host"]["name"].text(), changed);
}

}  // namespace runbench::launch
