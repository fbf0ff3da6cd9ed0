#include "launch/slurm/client.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "formats/text.hpp"
#include "launch/scripts/batch_script.hpp"
#include "runbench/plugin/scanner.hpp"
#include "system/process.hpp"

namespace runbench::slurm {
namespace {

using Arguments = std::vector<std::string>;

/// Slurm's commands retry by themselves for up to two minutes.
auto deadline() { return std::chrono::steady_clock::now() + std::chrono::minutes(3); }

/// These variables would hide jobs from a query, or make sbatch do something else than submit one
/// job.
bool changes_behaviour(std::string_view variable) {
  constexpr std::array kPrefixes{"SQUEUE_", "SCANCEL_",
                                 "SBATCH_WAIT=", "SBATCH_ARRAY_INX=", "SBATCH_ERROR="};
  return std::ranges::any_of(kPrefixes, [&](const char* prefix) {
    return (std::string(variable) + '=').starts_with(prefix);
  });
}

/// Slurm expands `%j` and the like in a log's whole path, unless that has a backslash. In such a
/// path it reads two backslashes as one, and expands nothing.
std::string as_pattern(const std::string& path) {
  return scan::contains(path, "\\") ? formats::replaced(path, "\\", "\\\\")
                                    : formats::replaced(path, "%", "%%");
}

Arguments sbatch_command(Arguments before, const SlurmRequest& request, const Arguments& after) {
  before.insert(before.begin(), "sbatch");
  std::ranges::copy(sbatch_options(request), std::back_inserter(before));
  std::ranges::copy(after, std::back_inserter(before));
  return before;
}

Error refusal(const SlurmRequest& request, const std::string& cause) {
  return Error(
      "Slurm would not accept the jobs: " + cause,
      "check the suite's 'slurm'; sbatch was given " + formats::join(sbatch_options(request), " "));
}

/// By default Slurm accepts a job that its partition can never hold, and leaves it pending.
bool can_never_run(const Job& job) {
  constexpr std::array<std::string_view, 4> kReasons{"BadConstraints", "PartitionConfig",
                                                     "PartitionNodeLimit", "PartitionTimeLimit"};
  return std::ranges::count(kReasons, job.reason) > 0;
}

bool is_revoked(const Listing::value_type& job) { return job.second.state == "REVOKED"; }

}  // namespace

Client::Client(system::Environment environment) : environment_(std::move(environment)) {
  std::erase_if(environment_,
                [](const auto& variable) { return changes_behaviour(variable.first); });
  // Each call names its clusters itself. A job must not inherit the list either, since its srun
  // would look for the job on the first cluster. As in sbatch, the second variable wins.
  for (const char* name : {"SBATCH_CLUSTERS", "SLURM_CLUSTERS"}) {
    if (const auto variable = environment_.extract(name); variable && !variable.mapped().empty())
      clusters_ = variable.mapped();
  }
}

bool Client::is_in_allocation() const {
  return environment_.contains("SLURM_JOB_ID") && !environment_.at("SLURM_JOB_ID").empty();
}

Arguments Client::command(Arguments argv, const std::string& clusters) const {
  const auto path = system::find_program(argv.front(), environment_);
  if (!path) {
    throw Error(fmt::format("cannot find Slurm's {} on PATH", argv.front()),
                "start runbench on a login node, or use --executor local");
  }
  argv.front() = *path;
  if (!clusters.empty()) argv.insert(argv.begin() + 1, "--clusters=" + clusters);
  return argv;
}

Client::Answer Client::ask(Arguments argv, const std::string& clusters) const {
  system::Process process(command(std::move(argv), clusters), environment_,
                          system::Process::kMerge);
  const bool succeeded = process.finish(deadline());
  return {succeeded, process.output()};
}

/// The allocation may be on another cluster, but only a site with slurmdbd accepts cluster names.
Client::Answer Client::ask_about_allocation(const Arguments& argv) const {
  if (const auto name = environment_.find("SLURM_CLUSTER_NAME"); name != environment_.end()) {
    Answer answer = ask(argv, name->second);
    if (answer.succeeded || scan::contains(answer.text, "Invalid job id")) return answer;
  }
  return ask(argv, "");
}

GpuCounts Client::allocated_gpus() const {
  const Answer answer = ask_about_allocation(
      {"scontrol", "--details", "show", "job", environment_.at("SLURM_JOB_ID")});
  if (!answer.succeeded) throw Error("scontrol failed: " + error_message_in(answer.text));
  return read_gpu_counts(answer.text);
}

bool Client::has_allocation_ended() const {
  const Answer live = ask_about_allocation({"squeue", "--noheader", "--all", "--format=%i",
                                            "--jobs=" + environment_.at("SLURM_JOB_ID"),
                                            "--states=CONFIGURING,RUNNING,SUSPENDED"});
  return live.succeeded ? live.text.empty() : scan::contains(live.text, "Invalid job id");
}

void Client::check_allocation(const SlurmRequest& request) const {
  command({"srun"}, "");
  if (has_allocation_ended()) {
    throw Error(fmt::format("SLURM_JOB_ID names the allocation {}, which is not running",
                            environment_.at("SLURM_JOB_ID")),
                "to submit jobs instead, start from a shell without Slurm's variables");
  }
  const auto allocated = environment_.find("SLURM_JOB_NUM_NODES");
  if (allocated == environment_.end() ||
      Value(allocated->second).if_number().value_or(request.nodes) >= request.nodes)
    return;
  throw Error(fmt::format("a case needs {} nodes, but this allocation has {}", request.nodes,
                          allocated->second),
              "allocate more, or start runbench outside the allocation");
}

std::optional<std::string> Client::check(const SlurmRequest& request) const {
  if (is_in_allocation()) {
    check_allocation(request);
    return std::nullopt;
  }
  for (const char* name : {"squeue", "scancel"}) command({name}, "");
  const Answer test = ask(sbatch_command({"--test-only", "--wrap=true"}, request, {}), clusters_);
  if (test.succeeded) return std::nullopt;
  if (is_queue_full(test.text)) return error_message_in(test.text);
  if (is_controller_unreachable(test.text)) throw refusal(request, error_message_in(test.text));
  return try_trivial_job(request);
}

/// `sbatch --test-only` counts only the nodes that are up, and gives the same answer for drained
/// nodes as for an impossible request. Only a real submission tells them apart. Returns the reason
/// why that job waited.
std::string Client::try_trivial_job(const SlurmRequest& request) const {
  const std::string name = "runbench-check-" + system::unique_token();
  const Answer answer =
      ask(sbatch_command({"--parsable", "--job-name=" + name}, request,
                         {"--output=/dev/null", "--mail-type=NONE", "--wrap=true"}),
          clusters_);
  const std::optional<Job> submitted = read_submitted_job(answer.text);
  if (!answer.succeeded && is_queue_full(answer.text)) return error_message_in(answer.text);
  if (!answer.succeeded || !submitted) throw refusal(request, error_message_in(answer.text));
  const Job job = read_listing(squeue({}, submitted->cluster).text)[name];
  try {
    cancel({*submitted}, false);
  } catch (const Error& error) {
    if (!can_never_run(job)) {
      return fmt::format("{}; the job {}, which only runs 'true', is still queued: {}", job.reason,
                         submitted->id, error.what());
    }
  }
  if (can_never_run(job))
    throw refusal(request, fmt::format("the partition can never run them ({})", job.reason));
  return job.reason.empty() || job.reason == "None" ? "the nodes are not available now"
                                                    : job.reason;
}

Client::SubmitResult Client::submit(const SlurmRequest& request, const std::string& name,
                                    const std::filesystem::path& script,
                                    const std::filesystem::path& log) const {
  const std::filesystem::path directory = script.parent_path();
  const Arguments argv =
      sbatch_command({"--parsable", "--job-name=" + name, "--chdir=" + directory.string()}, request,
                     {"--output=" + as_pattern(directory / log_name()), script});
  const std::uintmax_t earlier = formats::size_of(log);
  const auto errors = [&] { return formats::read_tail(log, earlier); };
  system::Process process(command(argv, clusters_), environment_,
                          system::open_locked_log(log).get());
  // sbatch's own retries would keep runbench from answering Ctrl-C or collecting results.
  const auto limit = deadline();
  bool was_killed = false;
  while (!was_killed && !process.read_for(std::chrono::milliseconds(100)))
    was_killed = is_sbatch_retrying(errors()) || std::chrono::steady_clock::now() > limit;
  if (was_killed) process.kill();
  const bool succeeded = process.wait();

  if (const auto job = read_submitted_job(process.output()); job && succeeded) return {*job};
  const std::string text = errors();
  const bool is_unanswered = was_killed || is_controller_unreachable(text);
  return {.error = error_message_in(text),
          .is_temporary = is_unanswered || is_queue_full(text),
          .may_have_arrived = is_unanswered || !is_queue_full(text)};
}

Client::Answer Client::squeue(const Arguments& flags, const std::string& cluster) const {
  Arguments argv{"squeue", "--all", fmt::format("--user={}", ::getuid()), kListingFormat};
  std::ranges::copy(flags, std::back_inserter(argv));
  return ask(argv, cluster);
}

Listing Client::list_one(const std::string& cluster, const Arguments& flags) const {
  const Answer answer = squeue(flags, cluster);
  if (!answer.succeeded) throw Error("squeue failed: " + error_message_in(answer.text));
  return read_listing(answer.text, cluster);
}

/// In a federation, a job's own cluster shows it as REVOKED from the moment that a sibling cluster
/// takes it, both while it runs and after it has ended. The sibling has its real state, but squeue
/// silently leaves out a sibling that is down or in another federation than the login node. So
/// whether the job has ended comes from its own cluster, whose default list has only live jobs.
void Client::follow_to_siblings(Listing& listing, const std::string& cluster) const {
  const Listing live = list_one(cluster, {});
  const Listing copies = read_listing(squeue({"--sibling", "--states=all"}, "").text);
  for (auto& [name, job] : listing) {
    if (job.state != "REVOKED") continue;
    if (const auto copy = copies.find(name); copy != copies.end() && !is_revoked(*copy)) {
      job.state = copy->second.state;
      job.reason = copy->second.reason;
    } else if (live.contains(name)) {
      job.state = "RUNNING";
    }
  }
}

/// Given several clusters, squeue succeeds even if one is down, and its jobs would seem to be gone.
Client::PartialListing Client::list_available(const std::string& clusters) const {
  PartialListing all;
  for (const std::string& cluster : formats::split(clusters, ",")) {
    try {
      Listing listing = list_one(cluster, {"--states=all"});
      if (std::ranges::any_of(listing, is_revoked)) follow_to_siblings(listing, cluster);
      all.jobs.merge(listing);
      all.any_answered = true;
    } catch (const Error& error) {
      all.error = error;
    }
  }
  return all;
}

void Client::cancel(const std::vector<Job>& jobs, bool only_if_waiting) const {
  Arguments errors;
  for (Arguments& argv : cancel_commands(jobs)) {
    argv.insert(argv.begin() + 1, "--quiet");
    if (only_if_waiting) argv.insert(argv.begin() + 1, "--state=PENDING");
    if (const Answer answer = ask(argv, ""); !answer.succeeded)
      errors.push_back(error_message_in(answer.text));
  }
  if (!errors.empty()) throw Error("scancel failed: " + formats::join(errors, "; "));
}

std::vector<Arguments> cancel_commands(const std::vector<Job>& jobs) {
  std::map<std::string, Arguments> ids;
  for (const Job& job : jobs) ids[job.cluster].push_back(job.id);
  std::vector<Arguments> commands;
  for (auto& [cluster, argv] : ids) {
    if (!cluster.empty()) argv.insert(argv.begin(), "--clusters=" + cluster);
    argv.insert(argv.begin(), "scancel");
    commands.push_back(std::move(argv));
  }
  return commands;
}

}  // namespace runbench::slurm
