#include "measure/outcome.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "formats/text.hpp"
#include "formats/units.hpp"
#include "logs/known_errors.hpp"
#include "measure/metrics.hpp"
#include "measure/planned_rates.hpp"
#include "measure/speed.hpp"
#include "measure/step_time_unit.hpp"

namespace runbench::measure {
namespace {

using system::Ending;
using system::JobExit;

constexpr double kBytesPerGib = 1024.0 * 1024 * 1024;

/// Chooses between the failure that a parser reported and an error message. The parser's failure
/// says more, unless it only reports missing metrics, or a root cause came before it.
std::optional<Failure> first_cause(const Findings& findings, bool trust_error) {
  if (findings.restarted_after) return findings.restarted_after;
  const std::optional<Failure>& declared = findings.declared;
  if (!trust_error || !findings.error) return declared;
  const logs::ErrorMatch& error = *findings.error;
  const bool is_first = !declared || declared->kind == FailureKind::no_metrics ||
                        only_records_an_exit(*declared) ||
                        (error.rank == logs::Rank::root && declared->file == findings.console &&
                         error.failure.line <= declared->line);
  return is_first ? error.failure : declared;
}

/// A higher limit does not help a job that hangs after its last step.
Failure with_late_hang_noted(Failure failure, const Findings& findings) {
  const bool is_limit =
      failure.kind == FailureKind::timeout || failure.kind == FailureKind::stalled;
  if (is_limit && findings.complete && !findings.restarted_after) {
    failure.message = "training had finished, and the job then hung: " + failure.message;
    failure.hint =
        "more time would not help, unless the job was still saving or evaluating; look for a rank "
        "that waits in a barrier, or a process that does not exit";
  }
  return failure;
}

bool has_no_figure(const Findings& findings) {
  return std::ranges::none_of(findings.figures,
                              [](const auto& figure) { return figure.second.value.has_value(); });
}

Failure no_metrics_failure(const Findings& findings, std::string_view ending) {
  const std::string lack = findings.missing.empty() ? "the log gave no figure"
                                                    : formats::join(findings.missing, ", and ");
  return {FailureKind::no_metrics, fmt::format("{}{}", ending, lack),
          "compare the log with what the parser expects, and run more steps than the warm-up",
          findings.console};
}

RunResult take_measurements(Findings& findings) {
  RunResult run{.steps = findings.steps,
                .metrics = std::move(findings.figures),
                .curves = std::move(findings.curves),
                .facts = std::move(findings.facts),
                .warnings = std::move(findings.warnings)};
  settle_planned_rates(run);
  return run;
}

/// Adds the warnings that matter only if the run did not fail.
void add_caveats(const Findings& findings, RunResult& run) {
  run.warnings.insert(run.warnings.end(), findings.caveats.begin(), findings.caveats.end());
  if (!findings.error) return;
  const Failure& seen = findings.error->failure;
  const std::string file = seen.file == findings.console ? "" : " of " + seen.file;
  run.warnings.push_back(fmt::format("line {}{} shows an error that did not fail the run: {}",
                                     seen.line, file, seen.message));
}

Failure exit_failure(const Findings& findings, const JobExit& exit) {
  Failure failure{.message = fmt::format("the job exited with code {}", exit.code),
                  .file = findings.console};
  if (exit.signal != 0)
    failure.message =
        fmt::format("the job was ended by signal {} ({})", exit.signal, ::strsignal(exit.signal));
  // A shell exits with 128 + n when signal n ended its last command.
  constexpr int kShellOffset = 128;
  const int number = exit.signal != 0 ? exit.signal : exit.code - kShellOffset;
  if (const logs::FatalSignal* signal = logs::find_signal(std::to_string(number)))
    failure.hint = signal->hint;
  if (!findings.last_line.empty()) {
    failure.message += "; its last line: " + logs::excerpt(findings.last_line);
    failure.line = findings.last_line_number;
  }
  return failure;
}

/// Ranks that are ended one by one report errors about each other. So a time limit stays the cause,
/// unless the log shows a root cause, or a process that died without being told to stop.
Failure limit_failure(const Findings& findings, const JobExit& exit) {
  const std::string after = formats::format_duration(exit.wall_seconds);
  const std::optional<logs::ErrorMatch>& error = findings.error;
  const bool outranks_limit =
      findings.ends_in_error && error &&
      (error->rank == logs::Rank::root ||
       (error->rank == logs::Rank::cause && error->severity == logs::Severity::fatal));
  if (auto cause = first_cause(findings, outranks_limit)) {
    cause->message += fmt::format(" (the job went on until it was ended, after {})", after);
    return *cause;
  }
  Failure failure{FailureKind::timeout, "the job reached its time limit, after " + after,
                  "raise 'timeout' if the job needs longer", findings.console,
                  findings.last_line_number};
  if (exit.ending == Ending::stalled) {
    const bool started = findings.steps > 0;
    failure.kind = FailureKind::stalled;
    failure.message = started ? fmt::format("no new step came after {}; the job was ended after {}",
                                            formats::counted(findings.steps, "step"), after)
                              : "no first step came; the job was ended after " + after;
    failure.hint = started ? "raise 'stall' if steps can be that far apart"
                           : "raise 'startup' if it needs longer to load and compile";
  }
  return failure;
}

/// A gradient norm may be too small to be printed only if the loss is small too.
std::optional<Failure> unexplained_norm(const Findings& findings) {
  constexpr double kLossPerNorm = 5;
  const Statements& stated = findings.statements;
  if (findings.doubt_about_last_norm && !stated.scales_loss && !stated.has_later_loss)
    return findings.doubt_about_last_norm;
  const double loss = std::abs(value_of(findings.figures, kLoss).value_or(INFINITY));
  const bool is_rounded = loss < kLossPerNorm * stated.resolution_of_norm;
  return stated.skips_clipping || is_rounded ? std::nullopt : findings.doubt_about_zero_norms;
}

/// Skips that a finite validation loss follows were those of the evaluation. Skips that may lie
/// between the steps, which another source has counted, must be the majority.
std::optional<Failure> skipped_to_the_end(const Findings& findings) {
  const bool are_few = findings.unordered_skips > 0 && findings.unordered_skips <= findings.steps;
  return are_few || findings.statements.has_later_loss ? std::nullopt : findings.skipped_to_the_end;
}

/// A traceback or a line such as `Killed` after a finished training may be a generated sample.
Failure with_quotation_noted(Failure failure, const Findings& findings) {
  const bool has_finished = findings.complete || findings.is_at_total;
  if (!has_finished || findings.error_sources.empty() || !findings.error ||
      findings.error->is_termination || findings.error->failure.line != failure.line)
    return failure;
  failure.hint += failure.hint.empty() ? "training had finished; if" : ". If";
  failure.hint +=
      " the job only printed this text, as in a generated sample, write its samples to a file, or "
      "start it as 'runbench -- python ...', which sees how it exits";
  return failure;
}

std::optional<Failure> failure_in_text(const Findings& findings) {
  if (findings.parser_fault) return findings.parser_fault;
  if (auto cause = first_cause(findings, findings.ends_in_error))
    return findings.restarted_after ? cause : with_quotation_noted(*cause, findings);
  if (findings.training_failure) return findings.training_failure;
  if (auto failure = skipped_to_the_end(findings)) return failure;
  return unexplained_norm(findings);
}

/// A wrapper script or a pipe can hide a crash behind an exit code of 0, or go on to another stage.
std::optional<Failure> failure_despite_success(const Findings& findings) {
  if (auto failure = failure_in_text(findings)) return failure;
  // A job that declares no metric is only timed.
  if (findings.missing.empty() && (findings.figures.empty() || !has_no_figure(findings)))
    return std::nullopt;
  return no_metrics_failure(findings, "the job exited with 0, but ");
}

std::optional<Failure> failure_of(const Findings& findings, const JobExit& exit) {
  switch (exit.ending) {
    case Ending::not_started: return Failure{FailureKind::exit, exit.error, {}, findings.console};
    case Ending::cancelled:
      return Failure{FailureKind::cancelled, "the run was interrupted",
                     "'runbench resume' runs it again", findings.console};
    case Ending::timeout:
    case Ending::stalled: return limit_failure(findings, exit);
    case Ending::by_itself: break;
  }
  if (exit.succeeded()) return failure_despite_success(findings);
  return first_cause(findings, true).value_or(exit_failure(findings, exit));
}

bool is_whole(const Findings& findings) { return findings.complete && !findings.cut_short; }

/// Some formats, such as TensorBoard's, have no mark for a job's end. Their parser says so.
bool cannot_show_its_end(const Findings& findings) {
  const auto end = findings.facts.find("end");
  return !findings.cut_short && end != findings.facts.end() && end->second == "not recorded";
}

/// An excerpt may lack a required metric, since it is `incomplete` and so does not pass either.
std::optional<Failure> failure_of_log(const Findings& findings) {
  if (auto failure = failure_in_text(findings)) return failure;
  if (has_no_figure(findings) && !(findings.is_saved_run && findings.cut_short))
    return no_metrics_failure(findings, "");
  if (is_whole(findings) && !findings.missing.empty())
    return no_metrics_failure(findings, "the job reached its end, but ");
  return std::nullopt;
}

/// A wrapper prints a bare `done` whatever has happened, so the counter outranks that.
bool has_closing_line(const Findings& findings) {
  return findings.complete &&
         !(findings.is_end_guessed && findings.stopped_at && findings.statements.has_bare_done);
}

/// A job that exits with 0 before its printed total may be a wrapper whose trainer has died.
void judge_end_without_closing_line(const Findings& findings, RunResult& run) {
  const bool says_so = findings.is_at_total || findings.statements.end_line > 0;
  if (says_so) run.facts[kMeantToEndFact] = "yes";
  if (findings.stopped_at) run.facts[kStoppedAtFact] = *findings.stopped_at;
  run.end_unconfirmed =
      !findings.stopped_at || says_so || findings.has_own_exit_code || findings.has_probe_seen_end;
  if (run.end_unconfirmed) return;
  run.status = Status::incomplete;
  run.warnings.push_back(fmt::format(
      "the job exited with 0 after {}, but it ran other processes and may hide the trainer's exit "
      "code; if the stop is intended, print a line such as 'stopping early', or give "
      "--done-pattern or --max-steps",
      *findings.stopped_at));
}

void add_resources(const std::vector<JobExit>& exits, RunResult& run) {
  JobExit total;
  for (const JobExit& exit : exits) {
    total.wall_seconds += exit.wall_seconds;
    total.cpu_seconds += exit.cpu_seconds;
    total.peak_bytes = std::max(total.peak_bytes, exit.peak_bytes);
    total.strays += exit.strays;
    total.killed += exit.killed;
    total.survivors += exit.survivors;
  }
  const auto add = [&](const char* name, double value, const char* unit) {
    run.metrics.emplace(name, Figure{total.wall_seconds > 0 ? std::optional(value) : std::nullopt,
                                     unit, Better::lower});
  };
  add(kWallTime, total.wall_seconds, "s");
  add(kCpuTime, total.cpu_seconds, "s");
  add(kPeakHostMemory, total.peak_bytes / kBytesPerGib, "GiB");

  const auto warn = [&](int count, std::string_view what) {
    if (count > 0)
      run.warnings.push_back(
          fmt::format("{} {} {}", count, count == 1 ? "process" : "processes", what));
  };
  warn(total.strays, "that the job left behind had to be ended");
  warn(total.killed, "ignored SIGTERM and had to be killed");
  warn(total.survivors, "survived SIGKILL, and may still hold a device");
}

/// A suspension for this share of a run's time, a quarter of the default margin, is negligible.
constexpr double kNegligibleShare = 0.005;

/// A suspension makes one step slow, which leaves a median of several steps as it was.
bool includes_suspension(const std::string& name, const Figure& figure, const RunResult& run) {
  if (name == kWallTime || name == kCpuTime) return false;
  if (const auto source = sustained_source(name); source && run.metrics.contains(*source)) {
    // If the two agree, the suspension fell outside the steps that the job timed.
    const Figure& published = run.metrics.at(*source);
    return published.summary != Summary::median ||
           std::abs(figure.value.value_or(0) / published.value.value_or(0) - 1) > kNegligibleShare;
  }
  const bool is_speed = has_sustained_speed({name, figure.unit, {}, Summary::mean});
  return is_speed && (figure.summary != Summary::median || run.steps < 2);
}

/// Subtracts the time for which the job was suspended from `wall_time`. The job's own clock ran on,
/// so the speeds that average over the suspension are removed, unless it was negligible.
void account_for_suspension(const std::vector<JobExit>& exits, RunResult& run) {
  double suspended = 0;
  for (const JobExit& exit : exits) suspended += exit.suspended_seconds;
  const std::optional<double> elapsed = value_of(run.metrics, kWallTime);
  if (!elapsed) return;
  run.metrics[kWallTime].value = std::max(*elapsed - suspended, 0.0);
  if (suspended <= *elapsed * kNegligibleShare) return;

  std::vector<std::string> removed;
  for (auto& [name, figure] : run.metrics) {
    if (!figure.value || !includes_suspension(name, figure, run)) continue;
    figure.value = figure.median = std::nullopt;
    removed.push_back(name);
  }
  std::string warning =
      fmt::format("the job was suspended for {}", formats::format_duration(suspended));
  if (!removed.empty()) warning += ", so this run gives no " + formats::join(removed, ", ");
  run.warnings.push_back(std::move(warning));
}

}  // namespace

bool only_records_an_exit(const Failure& failure) {
  return failure.kind == FailureKind::exit && failure.file.empty();
}

RunResult outcome_of_log(Findings findings) {
  settle_unit_of_step_time(findings, std::nullopt);
  const bool is_unconfirmed = cannot_show_its_end(findings);
  findings.complete |= is_unconfirmed;
  const std::optional<Failure> failure = failure_of_log(findings);
  RunResult run = take_measurements(findings);
  if (failure) {
    run.failure = with_late_hang_noted(*failure, findings);
    run.status = Status::failed;
    return run;
  }
  run.status = is_whole(findings) ? Status::ok : Status::incomplete;
  run.end_unconfirmed = is_unconfirmed;
  add_caveats(findings, run);
  run.warnings.insert(run.warnings.end(), findings.missing.begin(), findings.missing.end());
  if (run.status == Status::incomplete) {
    run.warnings.push_back(findings.cut_short.value_or(
        "the log has no closing line; if the job prints one of its own, give --done-pattern"));
  }
  return run;
}

RunResult outcome_of_run(Findings findings, const std::vector<JobExit>& exits) {
  const double wall_seconds = exits.back().wall_seconds;
  settle_unit_of_step_time(findings, wall_seconds > 0 ? std::optional(wall_seconds) : std::nullopt);
  const std::optional<Failure> failure = failure_of(findings, exits.back());
  RunResult run = take_measurements(findings);
  add_resources(exits, run);
  if (failure) {
    fail(run, with_late_hang_noted(*failure, findings));
    if (findings.parser_fault && !exits.back().succeeded())
      run.warnings.push_back(findings.parser_fault->message);
  } else {
    run.status = findings.cut_short ? Status::incomplete : Status::ok;
    if (run.status == Status::ok && !has_closing_line(findings))
      judge_end_without_closing_line(findings, run);
    add_caveats(findings, run);
    if (findings.cut_short) run.warnings.push_back(*findings.cut_short);
  }
  account_for_suspension(exits, run);
  return run;
}

void fail(RunResult& run, Failure failure) {
  run.status = failure.kind == FailureKind::cancelled ? Status::incomplete : Status::failed;
  run.failure = std::move(failure);
}

bool is_own_fault(const Failure& failure) {
  return failure.kind != FailureKind::exit && failure.kind != FailureKind::collective &&
         failure.kind != FailureKind::cancelled;
}

void blame(RunResult& run, const Failure& cause) {
  if (!run.failure || !is_own_fault(*run.failure)) fail(run, cause);
}

bool was_interrupted(const RunResult& run) {
  return run.failure && run.failure->kind == FailureKind::cancelled;
}

bool is_undone(const RunResult& run) {
  return run.status == Status::pending || was_interrupted(run);
}

}  // namespace runbench::measure
