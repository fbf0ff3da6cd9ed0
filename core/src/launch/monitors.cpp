#include "launch/monitors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <thread>

#include "formats/text.hpp"
#include "loader/contract.hpp"
#include "system/supervisor.hpp"

namespace runbench::launch {
namespace {

/// Reading a log takes at most one part in this many of the time, so that the job is not disturbed.
constexpr int kPartOfTheTime = 200;

/// The most lines in one update. No terminal keeps up with more, and they would pile up in memory.
constexpr std::size_t kMostLines = 2000;

/// Returns the output of one query, or nothing unless it has a sample of each of the devices.
/// Utilisation is an average over up to a second, so at first it may still show the previous run.
std::optional<std::string> first_sample(const devices::Vendor& vendor, const devices::Argv& command,
                                        std::size_t device_count) {
  const auto query = [&] {
    return system::capture(command, system::current_environment(), vendor.query_limit);
  };
  std::optional<std::string> output = query();
  const std::vector<devices::DeviceSample> samples = vendor.read_samples(output.value_or(""));
  if (samples.size() < device_count) return std::nullopt;
  if (std::ranges::none_of(samples, &devices::DeviceSample::is_working)) return output;
  std::this_thread::sleep_for(std::chrono::seconds(1));
  return query();
}

}  // namespace

std::chrono::milliseconds ProgressFeed::interval() const {
  return std::chrono::milliseconds(context_.policy.follow ? 100 : 500);
}

void ProgressFeed::update() {
  if (const Clock::time_point start = Clock::now(); start >= next_reading_) {
    store::TrainerReader& trainer = reader_.trainer();
    trainer.catch_up();
    progress_.step = trainer.latest_step();
    progress_.latest = trainer.latest_values();
    next_reading_ = start + std::min<Clock::duration>((Clock::now() - start) * kPartOfTheTime,
                                                      std::chrono::seconds(30));
  }
  take_output(false);
  context_.observer.run_progressed(label_, progress_);
}

void ProgressFeed::finish() {
  take_output(true);
  if (!progress_.output.empty()) context_.observer.run_progressed(label_, progress_);
}

void ProgressFeed::take_output(bool has_ended) {
  progress_.output.clear();
  if (!context_.policy.follow || !std::filesystem::exists(log_)) return;
  if (!output_) output_.emplace(log_);

  std::deque<std::string> kept;
  std::size_t dropped = 0;
  std::uint64_t last_number = 0;
  const auto keep = [&](loader::Lines lines) {
    for (const runbench_line& line : lines) {
      const bool is_redrawn = std::exchange(last_number, line.number) == line.number;
      if (is_redrawn) kept.pop_back();
      kept.emplace_back(line.text.data, line.text.size);
      if (kept.size() <= kMostLines) continue;
      kept.pop_front();
      ++dropped;
    }
  };
  for (auto bytes = output_->read(); !bytes.empty(); bytes = output_->read())
    keep(splitter_.feed(bytes));
  if (has_ended) keep(splitter_.finish(true));
  if (dropped > 0)
    kept.push_front(fmt::format("[{} lines are only in {}]", dropped, log_.string()));
  for (const std::string& line : kept) progress_.output.push_back(context_.secrets.redacted(line));
}

void Sampler::warn_once(const std::string& message) {
  if (warnings_.insert(message).second) observer_.warning(message);
}

std::unique_ptr<system::Process> Sampler::start(const Plan& plan, const std::string& assigned,
                                                const store::RunDirectory& directory) {
  if (!loader::trainer_of(plan).host.empty()) return nullptr;
  const system::Environment env = system::current_environment();
  if (assigned.empty() || has_given_up_ || !vendor_.can_be_sampled() ||
      !system::find_program(vendor_.tool, env))
    return nullptr;
  const std::optional<devices::Ids> ids =
      pool_.tool_ids_of(loader::trainer_of(plan), assigned, plan.picks_devices);
  if (!ids) warn_once(devices::unmatched_devices_warning(vendor_));
  if (!ids || ids->empty()) return nullptr;
  const std::vector<devices::Argv> commands = vendor_.queries(*ids);
  const auto deadline = std::chrono::steady_clock::now() + vendor_.query_limit;
  for (std::size_t query = first_working_query_;
       query < commands.size() && std::chrono::steady_clock::now() < deadline; ++query) {
    const std::optional<std::string> output = first_sample(vendor_, commands[query], ids->size());
    if (!output) continue;
    first_working_query_ = query;
    has_worked_ = true;
    formats::write_new(directory.telemetry(vendor_.tool), *output);

    return system::start_supervised({.log = directory.telemetry(vendor_.tool),
                                     .exit_file = directory.sampler_exit_file(),
                                     .cwd = "/",
                                     .grace = 1,
                                     .argv = vendor_.loop(commands[query])},
                                    env);
  }
  has_given_up_ = !has_worked_;
  warn_once(vendor_.tool + " cannot sample the devices " + formats::join(*ids, ",") +
            ", so there is no telemetry");
  return nullptr;
}

}  // namespace runbench::launch
