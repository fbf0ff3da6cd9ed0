#include "launch/executor.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <future>
#include <mutex>
#include <set>

#include "formats/text.hpp"
#include "launch/local/job.hpp"
#include "launch/monitors.hpp"
#include "launch/provenance/provenance.hpp"
#include "launch/scripts/batch_script.hpp"
#include "launch/slurm/job_record.hpp"
#include "launch/slurm/queue.hpp"
#include "measure/hardware.hpp"
#include "measure/outcome.hpp"
#include "store/run_reader.hpp"
#include "store/stored_document.hpp"
#include "system/credential_store.hpp"
#include "system/process.hpp"
#include "system/supervisor.hpp"
#include "system/wait_until.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

/// The bounds of the pause between two tries to submit a job.
constexpr std::chrono::seconds kFirstRetryPause(2);
constexpr std::chrono::seconds kLongestRetryPause(30);
/// How long NFS may hide what another machine wrote.
constexpr std::chrono::seconds kFileSystemLag(90);

/// NFS remembers that a name was missing until its directory is opened again.
void refresh_directories(const store::RunDirectory& run) {
  std::error_code ignored;
  for (int rank = 0; run.node(rank).exists(); ++rank)
    const fs::directory_iterator opened(run.node(rank).path(), ignored);
}

bool is_usual_wait(const std::string& reason) {
  return reason.empty() || reason == "None" || reason == "Priority" || reason == "Resources";
}

/// Returns the models of the processors and accelerators on the run's nodes.
std::string hardware_of(const store::RunDirectory& run) {
  std::set<std::string> models;
  for (int rank = 0; run.node(rank).exists(); ++rank) {
    const Value node = store::read_provenance(run.node(rank).provenance_file());
    const Value& processor = node["host"][node["host"]["cpu"].is_null() ? "architecture" : "cpu"];
    if (!processor.is_null()) models.insert(processor.text());
    for (const Value& device : node["accelerators"]["devices"].list())
      models.insert(device["name"].text());
  }
  return formats::join({models.begin(), models.end()}, " + ");
}

/// Returns the options that choose a kind of node. A number of devices chooses none.
std::string chosen_nodes(const SlurmRequest& request) {
  static const RE2 choice(R"((?:^| )((?:--(?:partition|constraint|nodelist)[= ]|-[pCw] ?)\S+)"
                          R"(|--(?:gres[= ]\w+:|gpus\S*?[= ])[^:\s]+:))");
  const std::string options = formats::join(request.options, " ") + " --gres=" + request.gres;
  std::vector<std::string> choices;
  re2::StringPiece rest(options);
  for (std::string found; RE2::FindAndConsume(&rest, choice, &found);) choices.push_back(found);
  return choices.empty() ? "any" : formats::join(choices, " ");
}

/// A node may lack the user's home directory, where the credentials of the plans are stored.
system::Environment with_credentials(const Context& context) {
  system::Environment environment = context.environment;
  for (const PlannedCase& point : context.directory.sweep().plan.cases)
    environment.merge(system::credential_variables(detail::encode(point.plan.commands)));
  return environment;
}

class SlurmExecutor final : public Executor {
 public:
  explicit SlurmExecutor(const Context& context) : context_(context) {}
  SlurmExecutor(const SlurmExecutor&) = delete;
  SlurmExecutor& operator=(const SlurmExecutor&) = delete;

  /// A reattached job may have had no thread yet that could cancel it.
  ~SlurmExecutor() override {
    if (context_.stop.stop_requested()) queue_.cancel_all();
  }

  std::size_t capacity() const override {
    return std::max<std::size_t>(client_.is_in_allocation() ? 1 : context_.policy.queue_limit,
                                 reattached_.size());
  }

  bool can_detach() const override { return true; }

  Wait start(const Attempt& attempt) override {
    if (auto found = reattached_.extract({attempt.slot.point, attempt.slot.repeat})) {
      observer_.run_queued(attempt.label, found.mapped().record.id);
      return [=, this, run = std::move(found.mapped())] { return follow_job(run, attempt); };
    }
    if (client_.is_in_allocation()) {
      if (context_.policy.detach)
        throw Error("inside an allocation the runs are steps, which --detach would end at once");
      observer_.run_started(attempt.label);
      return [=, this, run = create(attempt)] { return run_step(run, attempt); };
    }
    if (backlog_.valid() && backlog_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      return submit_later(std::nullopt, attempt);
    Run run = create(attempt);
    if (!submit(run, attempt.label)) return submit_later(std::move(run), attempt);
    return [=, this, run = std::move(run)] { return follow_job(run, attempt); };
  }

  bool reattach(Slot slot) override {
    Run run = reopen(slot);
    const std::optional<slurm::Job> job = earlier_jobs_.find(run.record);
    if (!job || job->has_ended()) return false;
    watch(run, *job);
    reattached_.emplace(std::pair(slot.point, slot.repeat), std::move(run));
    return true;
  }

  RunResult collect(Slot slot) override {
    const Run run = reopen(slot);
    return conclude(run, reader_of(run),
                    earlier_jobs_.find(run.record).value_or(slurm::Job{run.record.id}));
  }

  /// This also drops the runs that are still waiting to be submitted.
  void cancel_queued() override {
    is_halted_ = true;
    queue_.cancel_waiting();
  }

 private:
  struct Run {
    const PlannedCase& point;
    store::RunDirectory directory;
    slurm::JobRecord record;
    std::optional<slurm::Submission> submission;
  };

  Run create(const Attempt& attempt) const {
    const PlannedCase& point = *attempt.slot.point;
    const store::RunDirectory directory = context_.directory.next_try(attempt.slot);
    // The node writes the script again when it knows the real port and devices.
    const system::Bindings provisional{.port = std::to_string(free_port()),
                                       .facts = attempt.facts,
                                       .environment = &context_.environment};
    directory.create(point.plan, command_script(point.plan, directory, provisional), false);
    for (int rank = 1; point.slurm->trains_on_each_node && rank < point.slurm->nodes; ++rank)
      formats::make_directories(directory.node(rank).path());

    const slurm::JobRecord record{
        .name = client_.is_in_allocation() ? "" : "runbench-" + system::unique_token(),
        .clusters = client_.clusters(),
        .run = directory.relative(),
        .trains_on_each_node = point.slurm->trains_on_each_node,
        .facts = attempt.facts,
        .policy = context_.policy};
    store::write_document(directory.ticket_file(), record, formats::Durability::machine);
    return {point, directory, record};
  }

  Run reopen(Slot slot) const {
    const store::RunDirectory directory = context_.directory.last_try(slot).value();
    return {*slot.point, directory, slurm::read_job_record(directory)};
  }

  void watch(Run& run, const slurm::Job& job) {
    run.record.id = job.id;
    run.record.clusters = job.cluster;
    queue_.watch(run.record.name, job);
    store::write_document(run.directory.ticket_file(), run.record);
  }

  /// Returns false if Slurm has neither accepted nor refused the job.
  bool submit(Run& run, const RunLabel& label) {
    if (!run.submission) {
      const fs::path script = run.directory.path() / "job.sh";
      formats::write_new(script, slurm::batch_script(*run.point.slurm), true);
      run.submission.emplace(client_, *run.point.slurm, run.record.name, script,
                             run.directory.root() / slurm::kSbatchLog);
    }
    slurm::Submission& submission = *run.submission;
    if (!submission.advance()) {
      note_once(submission.error(), "Slurm accepts no jobs for now: " + submission.error());
      return false;
    }
    if (submission.is_accepted()) {
      watch(run, submission.job());
      observer_.run_queued(label, run.record.id);
    } else {
      run.directory.record_cause({FailureKind::usage,
                                  "sbatch refused the job: " + submission.error(),
                                  "check the suite's 'slurm'", slurm::kSbatchLog});
      observer_.run_started(label);
    }
    return true;
  }

  /// Returns false if it gives up. The run's directory then stays only if Slurm may have the job.
  bool submit_with_retries(std::optional<Run>& run, const Attempt& attempt) {
    const auto gives_up = [&] { return attempt.stop.stop_requested() || is_halted_; };
    if (!run && gives_up()) return false;
    if (!run && submit(run.emplace(create(attempt)), attempt.label)) return true;
    for (auto pause = kFirstRetryPause; !system::wait_until(gives_up, pause);
         pause = std::min(2 * pause, kLongestRetryPause)) {
      if (submit(*run, attempt.label)) return true;
    }
    if (!run->submission->may_have_arrived()) fs::remove_all(run->directory.path());
    return false;
  }

  /// While Slurm accepts no jobs, the runs wait in order on their own threads. Only the first of
  /// them asks Slurm, and the scheduler's thread stays free.
  Wait submit_later(std::optional<Run> deferred, const Attempt& attempt) {
    const auto done = std::make_shared<std::promise<void>>();
    return [=, this, run = std::move(deferred),
            previous = std::exchange(backlog_, done->get_future())]() mutable -> RunResult {
      {
        const std::promise<void> wakes_next_when_destroyed = std::move(*done);
        if (previous.valid()) previous.wait();
        if (!submit_with_retries(run, attempt)) return {};
      }
      return follow_job(*run, attempt);
    };
  }

  RunResult follow_job(const Run& run, const Attempt& attempt) {
    store::RunReader reader = reader_of(run);
    if (run.record.id.empty()) return conclude(run, std::move(reader), {});  // Slurm refused it.
    ProgressFeed feed(context_, attempt.label, run.directory, reader);
    bool has_started = false;
    for (std::stop_token stop = attempt.stop;; feed.update()) {
      const std::optional<slurm::Job> job = queue_.next(run.record.name, stop);
      if (!job) {
        if (!context_.stop.stop_requested() || !queue_.cancel_all())
          return store::with_slurm(run.directory);
        stop = {};  // The job has been cancelled, so it is worth waiting for its end.
      } else if (job->is_waiting()) {
        if (!is_usual_wait(job->reason))
          note_once(job->reason, fmt::format("Slurm job {} waits: {}", job->id, job->reason));
      } else {
        if (!std::exchange(has_started, true)) observer_.run_started(attempt.label);
        if (job->state.empty() || job->has_ended()) {
          feed.finish();
          return conclude(run, std::move(reader), *job);
        }
      }
    }
  }

  /// srun runs under a supervisor like any job, so the step ends when runbench does.
  RunResult run_step(const Run& run, const Attempt& attempt) {
    system::Environment env = environment_;
    env["SLURM_OVERLAP"] = "1";  // runbench may itself be a step that holds all the CPUs.
    const auto step =
        system::start_supervised({.log = run.directory.log(slurm::job_files()),
                                  .exit_file = run.directory.exit_file(slurm::job_files()),
                                  .cwd = run.directory.path(),
                                  .grace = context_.policy.grace + 5,
                                  .argv = slurm::step_command(*run.point.slurm)},
                                 env);
    const std::stop_callback on_stop(attempt.stop, [&] { step->send(system::kCancelByte); });
    store::RunReader reader = reader_of(run);
    ProgressFeed feed(context_, attempt.label, run.directory, reader);
    while (!step->read_for(feed.interval())) feed.update();
    feed.finish();
    if (step->wait()) return conclude(run, std::move(reader), {.state = "COMPLETED"});
    if (run.directory.exit_of(slurm::job_files()).ending == system::Ending::cancelled)
      return conclude(run, std::move(reader), {});
    // Slurm signals all processes of a step at once, so the trainer may die before its supervisor
    // learns why. Only Slurm can tell that from a crash.
    const bool has_begun = fs::exists(run.directory.provenance_file());
    return conclude(
        run, std::move(reader),
        {.state = has_begun && client_.has_allocation_ended() ? "CANCELLED" : "FAILED"});
  }

  store::RunReader reader_of(const Run& run) const {
    return {run.directory, run.point.plan, context_.catalog};
  }

  /// Waits until the files of a job that completed are visible on this machine.
  void wait_for_exit_records(const Run& run) const {
    const auto has_record = [](const store::RunDirectory& node) {
      return node.exit_of({}).succeeded();
    };
    const auto are_visible = [&] {
      return context_.stop.stop_requested() ||
             (run.directory.exits(run.point.plan).back().succeeded() &&
              std::ranges::all_of(run.directory.other_nodes(), has_record));
    };
    system::wait_until(are_visible, kFileSystemLag);
  }

  RunResult conclude(const Run& run, store::RunReader&& reader, const slurm::Job& job) {
    const store::RunDirectory& directory = run.directory;
    refresh_directories(directory);
    if (job.state == "COMPLETED") wait_for_exit_records(run);

    // NFS learns a file's length when it is opened, and shows pages that have not arrived as NULs.
    std::ifstream(directory.log(Command())).close();
    RunResult result =
        reader.has_met_nul() ? reader_of(run).conclude() : std::move(reader).conclude();
    const bool reached_slurm = !job.id.empty() || !job.state.empty();
    const auto cause = reached_slurm && !directory.cause()
                           ? slurm::cause_of_ending(job, directory, result)
                           : std::nullopt;
    if (cause && cause->kind == FailureKind::oom && !result.failure) {
      result.warnings.push_back(cause->message + ", but the trainer finished");
    } else if (cause) {
      directory.record_cause(*cause);
      measure::blame(result, *cause);
    }
    if (const std::string hardware = hardware_of(directory); !hardware.empty()) {
      result.facts[measure::kHardwareFact] = hardware;
      result.facts[measure::kChosenNodesFact] = chosen_nodes(*run.point.slurm);
    }
    const std::lock_guard lock(mutex_);
    if (auto warning = take_node_provenance(context_.directory, directory, context_.environment))
      result.warnings.push_back(*std::move(warning));
    return result;
  }

  void note_once(const std::string& key, const std::string& message) {
    const std::lock_guard lock(mutex_);
    if (noted_.insert(key).second) observer_.note(message);
  }

  const Context& context_;
  Observer& observer_ = context_.observer;
  system::Environment environment_ = with_credentials(context_);
  slurm::Client client_{environment_};
  slurm::Queue queue_{client_, observer_};
  slurm::EarlierJobs earlier_jobs_{client_, context_.directory.root()};
  std::map<std::pair<const PlannedCase*, int>, Run> reattached_;
  std::shared_future<void> backlog_;  ///< It is ready when no run is waiting to be submitted.
  std::atomic<bool> is_halted_ = false;

  std::mutex mutex_;  ///< It guards `noted_` and the result directory's provenance.
  std::set<std::string> noted_;
};

}  // namespace

std::unique_ptr<Executor> make_slurm_executor(const Context& context) {
  return std::make_unique<SlurmExecutor>(context);
}

}  // namespace runbench::launch
