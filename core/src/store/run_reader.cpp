#include "store/run_reader.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "devices/vendor.hpp"
#include "formats/files.hpp"
#include "measure/metrics.hpp"
#include "measure/outcome.hpp"
#include "measure/telemetry.hpp"
#include "suite/job_environment.hpp"
#include "system/probe_names.hpp"
#include "system/python.hpp"

namespace runbench::store {
namespace fs = std::filesystem;
namespace {

/// Returns no text if there is no such file.
std::string whole_text(const fs::path& path) {
  std::string text;
  if (auto file = open_kept(path)) {
    for (auto bytes = file->read(); !bytes.empty(); bytes = file->read()) text += bytes;
  }
  return text;
}

std::optional<Failure> gap_in_log(const RunDirectory& node, const system::JobExit& exit) {
  if (exit.log_error.empty()) return std::nullopt;
  return Failure{FailureKind::cancelled, "some of the job's output was lost: " + exit.log_error,
                 "make room on the disk; 'runbench resume' then repeats the run",
                 node.log_name(Command())};
}

/// Returns whether a traceback that starts in this file may be the job's. A file that the command
/// names, or one in its directory, counts even if it has been removed since.
bool may_be_program_of(const Command& command, const std::string& file) {
  const fs::path cwd = command.cwd.shown();
  const auto names_it = [&](const Word& word) {
    return fs::path(word.shown()).filename() == fs::path(file).filename();
  };
  std::error_code unknown;
  return file.starts_with('<') || file.starts_with(cwd.string()) ||
         std::ranges::any_of(command.argv, names_it) || fs::exists(cwd / file, unknown) || unknown;
}

/// Returns whether the errors of a job that finished its training and exited with 0 are only text
/// that it printed, such as a generated sample. That needs evidence that no shell has hidden the
/// crash of the trainer, and that no other program of the job can have printed them.
bool only_quotes_errors(const Command& trainer, const system::JobExit& exit,
                        const measure::Findings& findings) {
  const bool is_python = system::is_interpreter(trainer.argv.front().shown());
  const bool has_finished = findings.has_probe_seen_end || (is_python && findings.complete);
  if (!has_finished || !trainer.host.empty() || findings.error_sources.empty()) return false;
  const bool is_only_program = is_python && exit.ran_alone;
  return std::ranges::all_of(findings.error_sources, [&](const std::string& source) {
    // Only a shell prints `Killed`, or gives Python a program on its standard input.
    if (source.empty()) return is_only_program;
    if (source == "<stdin>") return is_python;
    // Since version 3.9, Python prints the absolute path of its script. That of a child may have
    // been temporary, or may be in a container or on another host.
    return !may_be_program_of(trainer, source) && (is_only_program || !source.starts_with('/'));
  });
}

/// Returns whether the job's exit code is the trainer's own. A launcher or a container's client
/// passes on the code of its command, but that may be a shell. Any other program that has waited
/// for a process may have ignored its failure.
bool has_trainers_exit_code(const Command& trainer, const system::JobExit& exit) {
  static const RE2 launcher(
      "torchrun|torch\\.distributed\\.(run|launch)|accelerate|deepspeed|mpirun|mpiexec|srun|uv|"
      "timeout|docker|podman|apptainer|singularity|kubectl|ssh");
  static const RE2 shell(R"((^|[\s/])((ba|da|z|k)?sh|make)(\s|$)|\.(ba)?sh\b|[;|&])");
  const std::vector<Word>& argv = trainer.argv;
  const bool runs_module = argv.size() > 2 && argv[1].shown() == "-m";
  const std::string program = fs::path(argv[runs_module ? 2 : 0].shown()).filename();
  if (!RE2::FullMatch(program, launcher)) return exit.ran_alone;
  return std::ranges::none_of(
      argv, [](const Word& word) { return RE2::PartialMatch(word.shown(), shell); });
}

/// tqdm ends the line of its bar when the loop is left, which a killed process cannot do.
bool has_closed_its_bar(const fs::path& log) {
  static const RE2 closed(R"(%\|[^\r\n]*\] *\r?\n)", RE2::Latin1);
  const std::string tail = formats::read_tail(log);
  const std::size_t bar = tail.rfind("%|");
  return bar != std::string::npos && RE2::PartialMatch(tail.substr(bar), closed);
}

/// Adds what the trainer's command and its end show. The other processes of a Python program that
/// has closed its bar were its helpers, such as the workers of a DataLoader.
void add_evidence_of_launch(const Command& trainer, const system::JobExit& exit,
                            const fs::path& log, measure::Findings& findings) {
  std::string command;
  for (const Word& word : trainer.argv) command += word.shown() + ' ';
  findings.statements.read_settings(command);
  if (!findings.stopped_at) return;  // Only an early end puts the exit code in doubt.
  findings.has_own_exit_code =
      has_trainers_exit_code(trainer, exit) ||
      (system::is_interpreter(trainer.argv.front().shown()) && has_closed_its_bar(log));
}

/// Returns a rank for the failure. A lower rank says more about the cause.
int cause_rank(const Failure& failure) {
  if (measure::is_own_fault(failure)) return 0;
  if (failure.kind == FailureKind::exit) return 1;
  return failure.kind == FailureKind::collective ? 2 : 3;
}

/// A job that is capped by its log goes on for a moment, so its totals include a varying amount of
/// further work. Its wall time ends when the last step was seen, if that was soon enough.
void account_for_cap(const CapRecord& cap, RunResult& result) {
  constexpr double kLongestDelaySeconds = 0.5;
  constexpr double kLongestDelayShare = 0.02;
  if (cap.by_probe || !value_of(result.metrics, measure::kWallTime)) return;
  for (const char* total : {measure::kCpuTime, measure::kEnergy}) {
    if (result.metrics.contains(total)) result.metrics.at(total).value.reset();
  }
  Figure& wall_time = result.metrics.at(measure::kWallTime);
  const double longest =
      std::max(kLongestDelaySeconds, kLongestDelayShare * wall_time.value.value_or(0));
  if (cap.delay && *cap.delay <= longest) {
    wall_time.slack = *cap.delay;
  } else {
    wall_time.value.reset();
  }
}

/// The supervisor sees only the engine's client, whose CPU time and memory are not the job's.
void account_for_container(const Plan& plan, const RunDirectory& directory, RunResult& run) {
  const auto trainer = std::ranges::find(plan.commands, kTrainer, &Command::name);
  if (trainer != plan.commands.end() && suite::detached_container_engine(trainer->argv)) {
    for (const char* name : {measure::kCpuTime, measure::kPeakHostMemory}) {
      if (run.metrics.contains(name)) run.metrics.at(name).value.reset();
    }
  }
  if (directory.left_container(plan))
    run.warnings.emplace_back("the job may still run in its container; end it before you resume");
}

/// A job can keep the probe out, as when it replaces PYTHONPATH. Only a local job shows whether it
/// has loaded the probe.
void warn_of_unused_probe_settings(const Plan& plan, const RunDirectory& directory,
                                   RunResult& run) {
  const auto trainer = std::ranges::find(plan.commands, kTrainer, &Command::name);
  if (run.status != Status::ok || trainer == plan.commands.end()) return;
  if (trainer->env.contains(system::kProbeLoss) && !value_of(run.metrics, measure::kLoss))
    run.warnings.emplace_back("--probe-loss had no effect, because the probe saw no step's loss");
  if (trainer->env.contains(system::kProbeSeed) && trainer->host.empty() &&
      !has_imported_pytorch(directory)) {
    run.warnings.emplace_back(
        "--seed did not reach PyTorch: the job did not import it, or did not keep PYTHONPATH");
  }
}

}  // namespace

RunReader::RunReader(RunDirectory directory, const Plan& plan, loader::Catalog& catalog,
                     const std::vector<std::string>& curves)
    : directory_(std::move(directory)),
      plan_(plan),
      catalog_(catalog),
      trainer_(directory_, plan.reading, catalog, curves) {}

void RunReader::explain_to(std::string& text) {
  explanation_ = &text;
  trainer_.explain_to(own_explanation_);
}

measure::Findings RunReader::read_errors(const RunDirectory& directory, const Command& command) {
  measure::LogReader reader({}, catalog_, directory.log_name(command));
  if (auto file = open_kept(directory.log(command))) {
    for (auto bytes = file->read(); !bytes.empty(); bytes = file->read()) reader.feed(bytes);
    reader.end_file(file->warnings().empty());
  }
  return std::move(reader).finish();
}

/// A full disk can leave a gap in the log. A power cut or a partial copy can keep the record of a
/// job's end, and lose the end of its log.
std::optional<Failure> RunReader::lost_output(const std::vector<system::JobExit>& exits) const {
  const auto trainer = static_cast<std::size_t>(
      std::ranges::find(plan_.commands, kTrainer, &Command::name) - plan_.commands.begin());
  const fs::path log = directory_.log(Command());
  if (trainer >= exits.size()) return std::nullopt;
  if (auto gap = gap_in_log(directory_, exits[trainer])) return gap;
  if (as_kept(log) != log) return std::nullopt;
  const auto size = static_cast<double>(formats::size_of(log));
  if (size >= exits[trainer].log_bytes) return std::nullopt;
  return Failure{FailureKind::cancelled,
                 fmt::format("only {:.0f} of the {:.0f} bytes that the job wrote are in its log",
                             size, exits[trainer].log_bytes),
                 {},
                 directory_.log_name(Command())};
}

RunResult RunReader::read_commands() {
  const std::vector<system::JobExit> exits = directory_.exits(plan_);
  if (exits.empty()) return {.status = Status::ok};
  const bool succeeded = exits.back().succeeded();
  const Command& last = plan_.commands[exits.size() - 1];

  const std::optional<Failure> lost = succeeded ? lost_output(exits) : std::nullopt;
  measure::Findings findings = std::move(trainer_).finish(succeeded && !lost);
  if (!succeeded && last.name != kTrainer) {
    Figures figures = std::move(findings.figures);
    findings = read_errors(directory_, last);
    findings.figures = std::move(figures);
  }
  for (std::size_t i = 0; i < exits.size(); ++i) {
    if (plan_.commands[i].name == kTrainer)
      add_evidence_of_launch(plan_.commands[i], exits[i], directory_.log(plan_.commands[i]),
                             findings);
  }
  if (succeeded && last.name == kTrainer && only_quotes_errors(last, exits.back(), findings))
    findings.ends_in_error = false;
  if (!findings.is_at_total && !findings.has_probe_seen_end && !recorded_cap(directory_) &&
      has_unfinished_python(directory_))
    findings.cut_short = "a Python program crashed or was killed, and a pipe hid its exit code";
  RunResult result = measure::outcome_of_run(std::move(findings), exits);
  if (lost) measure::fail(result, *lost);
  if (const auto gap = succeeded ? std::nullopt : gap_in_log(directory_, exits.back()))
    result.warnings.push_back(gap->message);
  return result;
}

/// When one node fails, the others report errors too or are ended. So the most specific failure
/// counts, and among equals the failure of the node that ended first.
std::optional<Failure> RunReader::first_failure(const std::optional<Failure>& own) {
  std::optional<Failure> first;
  std::pair<int, fs::file_time_type> first_order;
  const auto consider = [&](const std::optional<Failure>& failure, const RunDirectory& node) {
    if (!failure) return;
    std::error_code missing;
    const std::pair order(cause_rank(*failure), fs::last_write_time(node.exit_file({}), missing));
    if (!first || order < first_order) std::tie(first, first_order) = std::pair(failure, order);
  };
  consider(own, directory_);
  for (const RunDirectory& node : directory_.other_nodes()) {
    if (recorded_cap(node)) continue;  // Its log shows how the other nodes were ended.
    const system::JobExit exit = node.exit_of({});
    consider(measure::outcome_of_run(read_errors(node, {}), {exit}).failure, node);
    consider(gap_in_log(node, exit), node);
  }
  return first;
}

void RunReader::add_telemetry(RunResult& result) const {
  for (const devices::Vendor& vendor : devices::vendors()) {
    if (!fs::exists(as_kept(directory_.telemetry(vendor.tool)))) continue;
    measure::Telemetry telemetry{.devices_were_assigned =
                                     plan_.devices > 0 && !plan_.picks_devices};
    for (int rank = 0; directory_.node(rank).exists(); ++rank) {
      const RunDirectory node = directory_.node(rank);
      const fs::path file = node.telemetry(vendor.tool);
      telemetry.stopped_early |= !fs::exists(as_kept(file)) || node.sampler_died();
      for (auto& sample : vendor.read_samples(whole_text(file))) {
        if (rank > 0) sample.device += " of node " + std::to_string(rank);
        telemetry.samples.push_back(std::move(sample));
      }
    }
    measure::add_telemetry(telemetry, result);
  }
}

RunResult RunReader::conclude() && {
  if (auto reason = directory_.skip_reason())
    return {.status = Status::skipped, .reason = *reason, .directory = directory_.relative()};

  RunResult result = read_commands();
  if (const auto failure = first_failure(result.failure)) measure::fail(result, *failure);
  if (!result.failure && !plan_.hosts.empty() && !directory_.hosts_were_ready()) {
    measure::fail(result, {FailureKind::cancelled, "the copying was interrupted",
                           "'runbench resume' continues it"});
  }
  if (const auto cause = directory_.cause()) measure::blame(result, *cause);
  result.directory = directory_.relative();
  result.packed = directory_.was_packed();
  add_telemetry(result);
  account_for_container(plan_, directory_, result);
  warn_of_unused_probe_settings(plan_, directory_, result);
  if (const auto cap = recorded_cap(directory_)) account_for_cap(*cap, result);

  const system::Secrets secrets = secrets_in(plan_);
  if (explanation_ != nullptr) *explanation_ += secrets.redacted(own_explanation_);
  return secrets.redacted_run(std::move(result));
}

RunResult with_slurm(const RunDirectory& directory) {
  return {.reason = "Slurm has its job; 'runbench resume' collects the result",
          .directory = directory.relative()};
}

}  // namespace runbench::store
