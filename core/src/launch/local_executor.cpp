#include "launch/local_executor.hpp"

#include <algorithm>
#include <chrono>

#include "formats/text.hpp"
#include "launch/supervisor.hpp"

namespace runbench::launch {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// Tells when a trainer has gone too long without a new step.
class StallWatch {
 public:
  StallWatch(const suite::Policy& policy, store::RunReader& reader)
      : policy_(policy), reader_(reader) {}

  /// A tenth of the tightest limit is exact enough, and keeps runbench idle beside the job.
  std::chrono::milliseconds interval() const {
    const double tightest = std::min(policy_.stall.value_or(1e9), policy_.startup.value_or(1e9));
    return std::chrono::milliseconds(static_cast<int>(std::clamp(tightest * 100, 10.0, 1000.0)));
  }

  bool has_stalled() {
    const std::optional<double> limit = progress_ > 0 ? policy_.stall : policy_.startup;
    if (!limit) return false;
    const std::optional<std::uint64_t> progress = reader_.catch_up();
    if (progress == progress_) return Seconds(Clock::now() - since_).count() > *limit;
    progress_ = progress.value_or(progress_);
    since_ = Clock::now();
    return false;
  }

 private:
  const suite::Policy& policy_;
  store::RunReader& reader_;
  std::uint64_t progress_ = 0;
  Clock::time_point since_ = Clock::now();
};

Supervised resolved(const Job& job, const Command& command, double seconds_left) {
  Supervised result{job.directory.log(command), job.directory.exit_file(command),
                    system::resolve(command.cwd, job.bindings), seconds_left, job.policy.grace};
  for (const Word& word : command.argv) result.argv.push_back(system::resolve(word, job.bindings));
  return result;
}

/// Returns whether the command succeeded, which the supervisor's own exit code repeats.
bool supervise(const Job& job, const Command& command, double seconds_left,
               store::RunReader& reader, const std::stop_token& stop) {
  const auto process = start_supervised(resolved(job, command, seconds_left),
                                        system::environment_of(command, job.bindings));
  const std::stop_callback on_stop(stop, [&] { process->send(system::kCancelByte); });
  StallWatch watch(job.policy, reader);
  const bool is_trainer = command.name == kTrainer;
  while (!process->read_for(watch.interval())) {
    if (is_trainer && watch.has_stalled()) process->send(system::kStallByte);
  }
  if (!process->output().empty())
    throw Error(formats::join(formats::split_list(process->output(), "\n"), "; "));
  return process->wait();
}

}  // namespace

void execute_locally(const Job& job, store::RunReader& reader, const std::stop_token& stop) {
  constexpr double kInstant = 1e-3;
  const Clock::time_point start = Clock::now();
  for (const Command& command : job.plan.commands) {
    const double spent = Seconds(Clock::now() - start).count();
    const double left = job.policy.timeout ? std::max(*job.policy.timeout - spent, kInstant) : 0;
    if (stop.stop_requested() || !supervise(job, command, left, reader, stop)) return;
  }
}

}  // namespace runbench::launch
