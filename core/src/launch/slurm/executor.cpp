#include "launch/slurm/executor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "formats/text.hpp"
#include "launch/code/provenance.hpp"
#include "launch/command_script.hpp"
#include "launch/free_port.hpp"
#include "launch/progress_feed.hpp"
#include "launch/scripts/batch_script.hpp"
#include "launch/slurm/ending.hpp"
#include "measure/outcome.hpp"
#include "store/run_reader.hpp"
#include "store/stored_document.hpp"
#include "system/supervisor.hpp"
#include "system/unique_token.hpp"
#include "system/wait_until.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

constexpr const char* kBatchScript = "job.sh";

/// Between the tries to submit a job.
constexpr std::chrono::seconds kFirstPause(2);
constexpr std::chrono::seconds kLongestPause(30);
/// How long NFS may hide what another machine wrote.
constexpr std::chrono::seconds kFileSystemLag(90);

/// NFS remembers that a name was missing until its directory is opened again.
void look_afresh(const store::RunDirectory& run) {
  std::error_code ignored;
  for (int rank = 0; run.node(rank).exists(); ++rank)
    const fs::directory_iterator opened(run.node(rank).path(), ignored);
}

bool is_usual_wait(const std::string& reason) {
  return reason.empty() || reason == "None" || reason == "Priority" || reason == "Resources";
}

}  // namespace

SlurmExecutor::SlurmExecutor(const Session& session, Observer& observer)
    : session_(session),
      observer_(observer),
      client_(session.environment),
      queue_(client_, observer),
      earlier_jobs_(client_, session.directory.root()) {}

/// An adopted job may have had no thread yet to cancel it.
SlurmExecutor::~SlurmExecutor() {
  if (session_.stop.stop_requested()) queue_.cancel_all();
}

std::size_t SlurmExecutor::capacity() const {
  return std::max<std::size_t>(client_.is_in_allocation() ? 1 : session_.policy.queue_limit,
                               adopted_.size());
}

void SlurmExecutor::tell_once(const std::string& key, const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (told_.insert(key).second) observer_.note(message);
}

SlurmExecutor::Run SlurmExecutor::create(Slot slot, Facts facts) const {
  const PlannedCase& point = *slot.point;
  const store::RunDirectory directory = session_.directory.next_try(slot);
  const system::Bindings until_it_starts{
      .port = std::to_string(free_port()), .facts = facts, .environment = &session_.environment};
  directory.create(point.plan, command_script(point.plan, directory, until_it_starts), false);
  for (int rank = 1; point.slurm->trains_on_each_node && rank < point.slurm->nodes; ++rank)
    formats::make_directories(directory.node(rank).path());

  const slurm::JobRecord record{
      .name = client_.is_in_allocation() ? "" : "runbench-" + system::unique_token(),
      .clusters = client_.clusters(),
      .run = directory.relative(),
      .trains_on_each_node = point.slurm->trains_on_each_node,
      .facts = std::move(facts),
      .policy = session_.policy};
  store::write_document(directory.ticket_file(), record, formats::Durability::machine);
  return {point, directory, record};
}

SlurmExecutor::Run SlurmExecutor::reopen(Slot slot) const {
  const store::RunDirectory directory = session_.directory.last_try(slot).value();
  return {*slot.point, directory, slurm::read_job_record(directory)};
}

SlurmExecutor::Offer SlurmExecutor::offer_of(Run run) const {
  const fs::path script = run.directory.path() / kBatchScript;
  formats::write_new(script, slurm::batch_script(*run.point.slurm), true);
  slurm::Submission submission(client_, *run.point.slurm, run.record.name, script,
                               run.directory.root() / slurm::kSbatchLog);
  return {std::move(run), std::move(submission)};
}

void SlurmExecutor::watch(Run& run, const slurm::Job& job) {
  run.record.id = job.id;
  run.record.clusters = job.cluster;
  queue_.watch(run.record.name, job);
  store::write_document(run.directory.ticket_file(), run.record);
}

/// False if Slurm has neither taken nor refused the job.
bool SlurmExecutor::submit(Offer& offer, const RunLabel& label) {
  auto& [run, submission] = offer;
  if (!submission.advance()) {
    tell_once(submission.error(), "Slurm takes no job for now: " + submission.error());
    return false;
  }
  if (!submission.is_accepted()) {
    run.directory.record_cause({FailureKind::usage, "sbatch refused the job: " + submission.error(),
                                "check the suite's 'slurm'", slurm::kSbatchLog});
    observer_.run_started(label);
    return true;
  }
  watch(run, submission.job());
  observer_.run_queued(label, run.record.id);
  return true;
}

/// For an offer that was put off. If it gives up, it leaves a record only where that may have a
/// job.
bool SlurmExecutor::submit_patiently(Offer& offer, const RunLabel& label,
                                     const std::stop_token& stop) {
  const auto gives_up = [&] { return stop.stop_requested() || is_halted_; };
  for (auto pause = kFirstPause; !system::wait_until(gives_up, pause);
       pause = std::min(2 * pause, kLongestPause)) {
    if (submit(offer, label)) return true;
  }
  if (!offer.submission.may_have_arrived()) fs::remove_all(offer.run.directory.path());
  return false;
}

/// The runs wait in line, so only one at a time asks Slurm, and the dispatcher is free meanwhile.
SlurmExecutor::Wait SlurmExecutor::hold_back(std::optional<Offer> put_off, Slot slot,
                                             const RunLabel& label, Facts facts,
                                             const std::stop_token& stop) {
  const auto turn = std::make_shared<std::promise<void>>();
  return [=, this, offer = std::move(put_off), facts = std::move(facts),
          ahead = std::exchange(backlog_, turn->get_future())]() mutable -> RunResult {
    {
      const std::promise<void> held = std::move(*turn);  // However this ends, the next goes on.
      if (ahead.valid()) ahead.wait();
      if (!offer && (stop.stop_requested() || is_halted_)) return {};
      const bool is_settled = !offer && submit(offer.emplace(offer_of(create(slot, facts))), label);
      if (!is_settled && !submit_patiently(*offer, label, stop)) return {};
    }
    return follow(offer->run, label, stop);
  };
}

SlurmExecutor::Wait SlurmExecutor::start(Slot slot, const RunLabel& label, Facts facts,
                                         const std::stop_token& stop) {
  if (client_.is_in_allocation()) {
    if (session_.policy.detach)
      throw Error("inside an allocation the runs are steps, which --detach would end at once");
    observer_.run_started(label);
    return [=, this, run = create(slot, std::move(facts))] { return run_step(run, label, stop); };
  }
  if (backlog_.valid() && backlog_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return hold_back(std::nullopt, slot, label, std::move(facts), stop);
  Offer offer = offer_of(create(slot, std::move(facts)));
  if (!submit(offer, label)) return hold_back(std::move(offer), slot, label, {}, stop);
  return [=, this, run = std::move(offer.run)] { return follow(run, label, stop); };
}

void SlurmExecutor::cancel_waiting() {
  is_halted_ = true;
  queue_.cancel_waiting();
}

bool SlurmExecutor::adopt(Slot slot) {
  if (slot.point == nullptr) return false;
  if (has_adopted(slot)) return true;
  Run run = reopen(slot);
  const std::optional<slurm::Job> job = earlier_jobs_.find(run.record);
  if (!job || job->has_ended()) return false;
  watch(run, *job);
  adopted_.emplace(slot.point, slot.repeat);
  return true;
}

SlurmExecutor::Wait SlurmExecutor::pick_up(Slot slot, const RunLabel& label,
                                           const std::stop_token& stop) {
  adopted_.erase({slot.point, slot.repeat});
  const Run run = reopen(slot);
  observer_.run_queued(label, run.record.id);
  return [=, this] { return follow(run, label, stop); };
}

RunResult SlurmExecutor::collect(Slot slot) {
  const Run run = reopen(slot);
  return conclude(run, reader_of(run),
                  earlier_jobs_.find(run.record).value_or(slurm::Job{run.record.id}));
}

RunResult SlurmExecutor::follow(const Run& run, const RunLabel& label,
                                const std::stop_token& stop) {
  store::RunReader reader = reader_of(run);
  if (run.record.id.empty()) return conclude(run, std::move(reader), {});  // It was refused.
  ProgressFeed feed(label, run.directory, reader, "", session_, observer_);
  bool has_started = false;
  for (std::stop_token patience = stop;;) {
    const std::optional<slurm::Job> job = queue_.next(run.record.name, patience);
    if (!job) {
      if (!session_.stop.stop_requested() || !queue_.cancel_all())
        return store::with_slurm(run.directory);
      patience = {};
    } else if (job->is_waiting()) {
      if (!is_usual_wait(job->reason))
        tell_once(job->reason, fmt::format("Slurm job {} waits: {}", job->id, job->reason));
    } else {
      if (!std::exchange(has_started, true)) observer_.run_started(label);
      if (job->state.empty() || job->has_ended()) {
        feed.finish();
        return conclude(run, std::move(reader), *job);
      }
    }
    feed.update();
  }
}

/// srun is supervised like any job, so the step ends when runbench does.
RunResult SlurmExecutor::run_step(const Run& run, const RunLabel& label,
                                  const std::stop_token& stop) {
  system::Environment env = session_.environment;
  env["SLURM_OVERLAP"] = "1";  // runbench may itself be a step that holds all the CPUs.
  const auto step =
      system::start_supervised({.log = run.directory.log(slurm::job_files()),
                                .exit_file = run.directory.exit_file(slurm::job_files()),
                                .cwd = run.directory.path(),
                                .grace = session_.policy.grace + 5,
                                .argv = slurm::step_command(*run.point.slurm)},
                               env);
  const std::stop_callback on_stop(stop, [&] { step->send(system::kCancelByte); });
  store::RunReader reader = reader_of(run);
  ProgressFeed feed(label, run.directory, reader, "", session_, observer_);
  while (!step->read_for(feed.interval())) feed.update();
  feed.finish();
  const bool was_stopped =
      run.directory.exit_of(slurm::job_files()).ending == system::Ending::cancelled;
  return conclude(run, std::move(reader),
                  {.state = step->wait()  ? "COMPLETED"
                            : was_stopped ? ""
                                          : "FAILED"});
}

store::RunReader SlurmExecutor::reader_of(const Run& run) const {
  return {run.directory, run.point.plan, session_.catalog};
}

RunResult SlurmExecutor::conclude(const Run& run, store::RunReader&& reader,
                                  const slurm::Job& job) {
  const store::RunDirectory& directory = run.directory;
  const Plan& plan = run.point.plan;
  look_afresh(directory);
  if (job.state == "COMPLETED") {
    const auto has_record = [](const store::RunDirectory& node) {
      return node.exit_of({}).succeeded();
    };
    const auto is_all_here = [&] {
      return session_.stop.stop_requested() ||
             (directory.exits(plan).back().succeeded() &&
              std::ranges::all_of(directory.other_nodes(), has_record));
    };
    system::wait_until(is_all_here, kFileSystemLag);
  }

  // NFS learns a file's length when it is opened, and shows pages that are still to come as NULs.
  std::ifstream(directory.log(Command())).close();
  RunResult result =
      reader.has_met_nul() ? reader_of(run).conclude() : std::move(reader).conclude();
  const bool reached_slurm = !job.id.empty() || !job.state.empty();
  const auto cause = reached_slurm && !directory.cause()
                         ? slurm::cause_of_ending(job, directory, result)
                         : std::nullopt;
  if (cause && cause->kind == FailureKind::oom && !result.failure) {
    result.warnings.push_back(cause->message + ", but the trainer came through");
  } else if (cause) {
    directory.record_cause(*cause);
    measure::blame(result, *cause);
  }
  const std::lock_guard lock(mutex_);
  if (auto warning = take_node_provenance(session_.directory, directory))
    result.warnings.push_back(*std::move(warning));
  return result;
}

}  // namespace runbench::launch
