#include "launch/slurm/node.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "devices/reservation.hpp"
#include "formats/text.hpp"
#include "launch/code/code_changes.hpp"
#include "launch/code/code_watch.hpp"
#include "launch/local/job.hpp"
#include "launch/monitors.hpp"
#include "launch/probe/attach.hpp"
#include "launch/provenance/provenance.hpp"
#include "launch/slurm/client.hpp"
#include "launch/slurm/job_record.hpp"
#include "loader/contract.hpp"
#include "runbench/plugin/scanner.hpp"
#include "store/stored_document.hpp"
#include "system/wait_until.hpp"

namespace runbench::slurm {
namespace fs = std::filesystem;
namespace {

/// The first node writes its address and port there when its trainer is about to start.
fs::path rendezvous_file(const store::RunDirectory& run) { return run.path() / "rendezvous.json"; }

store::RunDirectory run_at(const fs::path& directory, const JobRecord& record) {
  fs::path root = directory;
  for ([[maybe_unused]] const fs::path& level : fs::path(record.run)) root = root.parent_path();
  return {root, record.run};
}

class NodeRun {
 public:
  NodeRun(const store::RunDirectory& run, const JobRecord& record, int rank, Observer& observer,
          const std::stop_token& stop)
      : run_(run),
        own_(run.node(rank)),
        rank_(rank),
        observer_(observer),
        stop_(stop),
        results_(store::ResultDirectory::open(run.root())),
        plan_(run.plan()),
        policy_(record.policy),
        pool_(devices::find_pool({}, results_.sweep().accelerator)),
        bindings_{.run_dir = run.output(),
                  .result_dir = run.root(),
                  .node_rank = std::to_string(rank),
                  .facts = record.facts,
                  .environment = &environment_} {}

  bool run() {
    results_.load_parsers(catalog_);
    const devices::DeviceNames reach = pool_.reach_of(plan_, false);
    devices::check_has_no_survivor(reach);
    take_devices();
    store::write_document(own_.provenance_file(),
                          launch::collect_provenance(plan_, bindings_, *pool_.vendor));
    launch::attach_probe(plan_, own_, catalog_);
    std::optional<launch::CodeWatch> code;
    if (rank_ == 0) {
      code.emplace(results_, environment_);
      if (!accepts(launch::code_changes(results_, environment_, launch::CheckPoint::on_node),
                   "was queued"))
        return false;
      utsname names{};
      ::uname(&names);
      bindings_.master_addr = names.nodename;
      bindings_.port = std::to_string(launch::free_port());
    } else if (!join_first_node()) {
      return false;
    }
    own_.replace_script(launch::command_script(plan_, own_, bindings_));

    const auto sampling =
        policy_.telemetry ? launch::Sampler(pool_, observer_).start(plan_, bindings_.devices, own_)
                          : nullptr;
    store::RunReader reader(own_, plan_, catalog_);
    if (code) code->job_started();
    const bool succeeded = launch::run_job({.plan = plan_,
                                            .directory = own_,
                                            .bindings = bindings_,
                                            .policy = policy_,
                                            .observer = observer_,
                                            .reader = reader,
                                            .stop = stop_,
                                            .before_trainer = [this] { announce(); },
                                            .first_node = rank_ == 0 ? nullptr : &run_,
                                            .devices = reach});
    return (!code || accepts(code->find_edits(plan_, run_, succeeded), "ran")) && succeeded;
  }

 private:
  /// Makes the run incomplete, and returns false, if the code has changed.
  bool accepts(const std::vector<std::string>& changes, std::string_view while_the_job) const {
    if (changes.empty()) return true;
    run_.record_cause({FailureKind::cancelled,
                       fmt::format("the code changed while the job {}: {}", while_the_job,
                                   launch::list_changes(changes)),
                       launch::kChangedCodeHint});
    return false;
  }

  void take_devices() {
    if (pool_.known() && plan_.devices > static_cast<int>(pool_.ids.size())) {
      throw Error(fmt::format("the case needs {}, but its job has {} on this node",
                              formats::counted(plan_.devices, "device"), pool_.ids.size()),
                  "ask for them with 'gpus' under 'slurm:'");
    }
    bindings_.devices = pool_.assign(plan_, 0);
  }

  void announce() const {
    if (rank_ != 0 || run_.other_nodes().empty()) return;
    store::write_document(
        rendezvous_file(run_),
        Value(Value::Map{{"address", bindings_.master_addr}, {"port", bindings_.port}}));
  }

  /// The other nodes run only the trainer, and may log no steps. If the first one fails before it
  /// gets there, srun ends them.
  bool join_first_node() {
    plan_ = {.commands = {loader::trainer_of(plan_)},
             .devices = plan_.devices,
             .picks_devices = plan_.picks_devices,
             .reading = {.max_steps = plan_.reading.max_steps}};
    policy_.stall = policy_.startup = std::nullopt;
    const fs::path file = rendezvous_file(run_);
    const auto is_announced = [&] {
      // NFS remembers that a name was missing until its directory is read again.
      return std::any_of(fs::directory_iterator(run_.path()), {},
                         [&](const fs::path& found) { return found == file; });
    };
    system::wait_until([&] { return stop_.stop_requested() || is_announced(); },
                       std::chrono::days(365));
    if (stop_.stop_requested()) return false;
    const Value rendezvous = store::read_versioned(file);
    bindings_.master_addr = rendezvous["address"].text();
    bindings_.port = rendezvous["port"].text();
    return true;
  }

  const store::RunDirectory& run_;
  store::RunDirectory own_;
  int rank_;
  Observer& observer_;
  const std::stop_token& stop_;
  store::ResultDirectory results_;
  loader::Catalog catalog_;
  Plan plan_;
  suite::Policy policy_;
  devices::Pool pool_;
  system::Environment environment_ = system::current_environment();
  system::Bindings bindings_;
};

// Gives a step the allocation's whole share of each node.
//
// One task starts all the ranks of a node, but an allocation is often described per rank, as in
// `--ntasks-per-node=8 --cpus-per-task=12 --gpus-per-task=1`. srun reads that description from its
// environment, and would give the one task the CPUs and GPUs of a single rank.

/// Without these variables, a step gets all the job's CPUs and memory on its nodes, and binds its
/// task to none. srun reads SRUN_CPUS_PER_TASK in 22.05, and SLURM_CPUS_PER_TASK from 23.11.
constexpr std::array kHiddenFromSrun{
    // CPUs
    "SLURM_CPUS_PER_GPU", "SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_EXACT",
    "SLURM_EXCLUSIVE",
    // Memory
    "SLURM_MEM_BIND", "SLURM_MEM_PER_CPU", "SLURM_MEM_PER_GPU", "SLURM_MEM_PER_NODE",
    // Devices
    "SLURM_GPUS", "SLURM_GPUS_PER_NODE", "SLURM_GPUS_PER_SOCKET", "SLURM_GPUS_PER_TASK",
    "SLURM_GPU_BIND", "SLURM_GRES", "SLURM_STEP_GRES", "SLURM_TRES_BIND", "SLURM_TRES_PER_TASK",
    // The layout of tasks
    "SLURM_DISTRIBUTION", "SLURM_NTASKS_PER_CORE", "SLURM_NTASKS_PER_GPU", "SLURM_NTASKS_PER_TRES"};

void rename_variable(const std::string& from, const std::string& to) {
  const std::optional<std::string> value = system::variable(from);
  if (value) ::setenv(to.c_str(), value->c_str(), 1);
  ::unsetenv(from.c_str());
}

std::string hidden_name(const std::string& name) { return "RUNBENCH_HIDDEN_" + name; }

/// A step that asks for no GPUs inherits the job's request. That gives it the right ones only if
/// the job asked for them by the node.
bool would_inherit_wrong_gpus() {
  constexpr std::array kVariables{"SLURM_GPUS", "SLURM_GPUS_PER_SOCKET", "SLURM_GPUS_PER_TASK",
                                  "SLURM_NTASKS_PER_GPU", "SLURM_NTASKS_PER_TRES"};
  return scan::contains(system::variable("SLURM_TRES_PER_TASK").value_or(""), "gpu") ||
         std::ranges::any_of(kVariables,
                             [](const char* name) { return system::variable(name).has_value(); });
}

/// Only a total describes nodes with different numbers of GPUs. It is used for nothing else, since
/// Slurm gives an overlapping step that asks for a total just one GPU on each node but the last.
void ask_for_allocated_gpus(std::vector<std::string>& srun) {
  const GpuCounts gpus = Client(system::current_environment()).allocated_gpus();
  const Value nodes = system::variable("SLURM_JOB_NUM_NODES").value_or("1");
  const bool is_uneven = gpus.total > gpus.fewest_on_a_node * nodes.number();
  const bool has_all_nodes = std::ranges::count(srun, "--nodes=" + nodes.text()) > 0;
  if (is_uneven && has_all_nodes && !system::variable("SLURM_OVERLAP")) {
    srun.insert(srun.begin() + 1, fmt::format("--gpus={}", gpus.total));
  } else if (gpus.fewest_on_a_node > 0) {
    srun.insert(srun.begin() + 1, fmt::format("--gres=gpu:{}", gpus.fewest_on_a_node));
  }
}

}  // namespace

bool run_on_node(const fs::path& directory, Observer& observer, const std::stop_token& stop) {
  const auto record =
      store::read_document<JobRecord>(store::RunDirectory(directory, ".").ticket_file());
  const store::RunDirectory run = run_at(directory, record);
  const int rank =
      record.trains_on_each_node
          ? static_cast<int>(Value(system::variable("SLURM_NODEID").value_or("0")).integer())
          : 0;
  if (run.has_result() || fs::exists(run.node(rank).provenance_file()))
    throw Error("this run has already been done or abandoned",
                "'runbench resume' does the runs that are left");
  try {
    return NodeRun(run, record, rank, observer, stop).run();
  } catch (const Error& error) {
    run.record_cause({FailureKind::exit, error.what(), error.hint()});
    throw;
  }
}

void exec_step(std::vector<std::string> srun) {
  const auto is_gres = [](const std::string& word) { return word.starts_with("--gres="); };
  if (std::ranges::none_of(srun, is_gres) && would_inherit_wrong_gpus())
    ask_for_allocated_gpus(srun);
  for (const char* name : kHiddenFromSrun) rename_variable(name, hidden_name(name));
  // srun would look for the allocation on the first cluster of the list.
  if (const auto own = system::variable("SLURM_CLUSTER_NAME");
      own && system::variable("SLURM_CLUSTERS"))
    ::setenv("SLURM_CLUSTERS", own->c_str(), 1);

  std::vector<char*> argv(srun.size() + 1);
  std::ranges::transform(srun, argv.begin(), [](std::string& word) { return word.data(); });
  ::execvp(argv.front(), argv.data());
  throw Error(fmt::format("cannot start {}: {}", srun.front(), std::strerror(errno)));
}

void restore_hidden_variables() {
  for (const char* name : kHiddenFromSrun) rename_variable(hidden_name(name), name);
}

}  // namespace runbench::slurm
