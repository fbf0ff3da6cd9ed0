#include "launch/probe/attach.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>

#include "formats/files.hpp"
#include "system/probe_names.hpp"
#include "system/startup_hook.hpp"

namespace runbench::launch {
namespace {

constexpr const char* kProbeHook =
#include "src/launch/probe/python/__init__.py.inc"
    ;

std::vector<Plan::File> probe_modules() {
  return {
      {
          "device_clock.py",
#include "src/launch/probe/python/device_clock.py.inc"
      },
      {
          "losses.py",
#include "src/launch/probe/python/losses.py.inc"
      },
      {
          "parameters.py",
#include "src/launch/probe/python/parameters.py.inc"
      },
      {
          "patches.py",
#include "src/launch/probe/python/patches.py.inc"
      },
      {
          "pipelines.py",
#include "src/launch/probe/python/pipelines.py.inc"
      },
      {
          "probe.py",
#include "src/launch/probe/python/probe.py.inc"
      },
      {
          "profiling.py",
#include "src/launch/probe/python/profiling.py.inc"
      },
      {
          "records.py",
#include "src/launch/probe/python/records.py.inc"
      },
  };
}

/// Returns the probe's mode, or nothing if the run does without the probe.
std::optional<std::string> probe_mode(const Command& trainer, const Reading& reading,
                                      loader::Catalog& catalog) {
  if (trainer.env.contains(system::kProbeMode)) {
    const std::string chosen = trainer.env.at(system::kProbeMode).shown();
    return chosen == system::kProbeOff ? std::nullopt : std::optional(chosen);
  }
  const auto is_setting = [](const auto& variable) {
    return variable.first.starts_with(system::kProbeMode) && variable.first != system::kProbeSeed;
  };
  const bool may_hide_nan = std::ranges::any_of(reading.parsers, [&](const ParserChoice& choice) {
    return catalog.load(choice.plugin).description().hides_nan;
  });
  // A job that is capped by its log is killed, and the probe could then check nothing.
  if (reading.automatic || std::ranges::any_of(trainer.env, is_setting) ||
      (may_hide_nan && reading.max_steps > 0))
    return "steps";
  if (may_hide_nan || trainer.env.contains(system::kProbeSeed)) return "check";
  return std::nullopt;
}

}  // namespace

void attach_probe(Plan& plan, const store::RunDirectory& directory, loader::Catalog& catalog) {
  const auto trainer = std::ranges::find(plan.commands, kTrainer, &Command::name);
  if (trainer == plan.commands.end()) return;
  if (directory.is_profiled()) {
    // The probe ends the job sooner, unless it is still waiting for the script's own profiler.
    constexpr int kLongestProfiledRun = 200;
    trainer->env[system::kProbeProfile] = "1";
    if (plan.reading.max_steps == 0) plan.reading.max_steps = kLongestProfiledRun;
  }
  const std::optional<std::string> mode = probe_mode(*trainer, plan.reading, catalog);
  if (!mode) return;
  if (trainer->env.contains(system::kProbePairSeed))
    trainer->env[system::kProbePairSeed] = std::to_string(directory.repeat());

  // The hook stays out of {run_dir}, because some trainers refuse a directory that is not empty.
  const std::filesystem::path hook = directory.path() / system::kProbeHookFolder;
  system::write_startup_hook(hook, kProbeHook, probe_modules());
  trainer->env[system::kProbeMode] = *mode;
  if (*mode == "steps" && plan.reading.max_steps > 0)
    trainer->env[system::kProbeMaxSteps] = std::to_string(plan.reading.max_steps);
  if (!trainer->host.empty()) return;
  if (*mode == "steps" && hook.native().find(':') != std::string::npos) {
    throw Error(
        "'" + directory.root().string() + "' has a colon, so PYTHONPATH cannot name the probe",
        "choose another directory with --out, or add --no-probe");
  }
  system::add_startup_hook(*trainer, hook);
  trainer->env[system::kProbeDirectory] = Word::run_dir() + "/" + system::kProbeFolder;
}

std::map<std::string, std::string> attached_probe_files(const store::RunDirectory& directory) {
  std::map<std::string, std::string> files;
  std::error_code missing;
  for (const std::filesystem::path& file :
       std::filesystem::directory_iterator(directory.path() / system::kProbeHookFolder, missing))
    files[file.filename()] = formats::read_text(file);
  return files;
}

void store_probe_piece(const store::RunDirectory& directory, const system::ProbePiece& piece) {
  if (!formats::stays_inside(piece.file)) return;
  const std::filesystem::path folder = directory.output() / system::kProbeFolder;
  const std::filesystem::path path = folder / piece.file;
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  // A piece may come twice, since a supervisor whose runner was killed sends everything again.
  const formats::Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (::pwrite(file.get(), piece.bytes.data(), piece.bytes.size(), piece.offset) !=
      std::ssize(piece.bytes))
    std::ofstream(folder / system::kProbeOffMarker, std::ios::app).close();
}

}  // namespace runbench::launch
