#include "launcher.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "baseline.hpp"
#include "determinism.hpp"
#include "formats/files.hpp"
#include "formats/text.hpp"
#include "metrics.hpp"
#include "names.hpp"
#include "runbench/plugin/warmup.hpp"
#include "suite.hpp"

namespace runbench::mindspeed {
namespace fs = std::filesystem;
namespace {

constexpr const char* kScript = "script";  ///< The case option that holds the script's path.

fs::path required_baselines_directory(const Value& options) {
  if (const auto directory = baselines_directory(options)) return *directory;
  throw Error(options["scripts"].where(), "no directory of baselines was given",
              "give --baselines DIR or --root DIR; for a first run, the directory may be empty");
}

void warn_about_unused_baselines(const FilesByCase& scripts, const fs::path& directory,
                                 const Context& context) {
  std::vector<std::string> unused;
  for (const auto& [name, file] : find_baselines(directory)) {
    if (!scripts.contains(name)) unused.push_back(file.filename().string());
  }
  if (!unused.empty())
    context.warn("these baselines have no script, and are left out: " +
                 formats::join(unused, ", "));
}

/// The case still runs without a usable baseline, because its result can become the baseline.
void warn_if_baseline_is_unusable(const std::string& name, const fs::path& directory,
                                  const Context& context) {
  if (!fs::is_directory(directory)) {
    return context.warn(fmt::format(
        "there is no directory '{}'; create it, empty, to record a suite's first baselines",
        directory.string()));
  }
  const fs::path file = directory / (name + ".json");
  if (!fs::exists(file))
    return context.warn(
        fmt::format("{} cannot pass: it has no baseline '{}'", name, file.string()));
  try {
    read_baseline(file);
  } catch (const Error& error) {
    context.warn(fmt::format("{} cannot pass: {}: {}", name, error.where().text(), error.what()));
  }
}

/// The suite's baselines leave out five records, however few a case has.
Reading reading_of_case(const Value& options) {
  const Value settings =
      Value::Map{{kDeterministic, options[kDeterministic]}, {"rules", options["rules"]}};
  Reading reading{.parsers = {{kName, settings}}};
  if (const auto warmup = choose_warmup(options, {kWarmupRecords}, reading)) {
    reading.metrics = described_metrics(*warmup);
    // The user chose the warm-up, so one that leaves no record to time is a mistake.
    std::ranges::find(reading.metrics, kStepTime, &Metric::name)->required = true;
  }
  return reading;
}

}  // namespace

Value SuiteLauncher::defaults(const Value& options, const Context& /*context*/) {
  Value keys = Value::Map{{"fail_fast", true}};
  // Deterministic mode is slower, so it is the default only for the rules that do not judge time.
  keys.edit("options").set(kDeterministic, options["rules"] != "st");
  if (const auto directory = baselines_directory(options))
    keys.set("baseline", directory->string());
  return keys;
}

std::vector<Case> SuiteLauncher::expand(const std::vector<Case>& matrix, const Context& context) {
  std::vector<Case> cases;
  for (const Case& point : matrix) {
    const FilesByCase scripts = find_scripts(point.options);
    warn_about_unused_baselines(scripts, required_baselines_directory(point.options), context);
    for (const auto& [name, file] : scripts) {
      Case& added = cases.emplace_back(point);
      added.params.set(kCase, name);
      added.options.set(kScript, file.string());
    }
  }
  return cases;
}

Plan SuiteLauncher::plan(const Case& point, const Context& context) {
  const Value& options = point.options;
  const std::string& name = point.params[kCase].text();
  const std::string& script = options[kScript].text();
  const std::string text = formats::read_text(script);
  const Requirements needs = requirements_of(text);
  warn_if_baseline_is_unusable(name, required_baselines_directory(options), context);
  if (needs.nodes > 1)
    context.warn(
        fmt::format("{} is for {} nodes, and only this one is started", name, needs.nodes));

  const int npus = needs.npus.value_or(context.devices);
  Plan plan{.commands = {{.argv = {"bash", script}}},
            // With the script in the plan, an edit to it stops an old result from being reused.
            .files = {{"case.sh", text}},
            .devices = npus,
            .picks_devices = needs.picks_devices || !needs.npus,
            .locks = {needs.locks.begin(), needs.locks.end()},
            .reading = reading_of_case(options),
            .settings = Value::Map{{"npus", npus}, {kDeterministic, options[kDeterministic]}},
            .python = context.python};

  Word search_path = options[kDeterministic].boolean() ? make_deterministic(plan) : Word();
  if (!options["root"].is_null())
    search_path += (search_path.empty() ? "" : ":") + options["root"].text();
  auto& env = plan.commands.front().env;
  if (!search_path.empty()) env["PYTHONPATH"] = Word::prepended(search_path, "PYTHONPATH");
  if (const fs::path python = context.python; context.python_given && python.has_parent_path())
    // The script's torchrun or msrun must come from the same environment.
    env["PATH"] = Word::prepended(python.parent_path().string(), "PATH");
  return plan;
}

Reading SuiteLauncher::reading(const Value& options) {
  Reading reading = reading_of_case(options);
  reading.parsers.front().settings.set(kShortensWarmup, options[kWarmup].is_null());
  return reading;
}

}  // namespace runbench::mindspeed
