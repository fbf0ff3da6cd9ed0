#include "launch/slurm/node.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include "formats/text.hpp"
#include "launch/code/code_record.hpp"
#include "launch/code/provenance.hpp"
#include "launch/command_script.hpp"
#include "launch/local/job.hpp"
#include "launch/local/sampler.hpp"
#include "launch/slurm/job_record.hpp"
#include "loader/contract.hpp"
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
    take_devices();
    store::write_document(own_.provenance_file(),
                          launch::collect_provenance(plan_, bindings_, *pool_.vendor));
    if (rank_ == 0) {
      if (!has_recorded_code()) return false;
      choose_rendezvous();
    } else if (!join_first_node()) {
      return false;
    }
    own_.replace_script(launch::command_script(plan_, own_, bindings_));

    const auto sampling =
        policy_.telemetry ? launch::Sampler(pool_, observer_).start(plan_, bindings_.devices, own_)
                          : nullptr;
    store::RunReader reader(own_, plan_, catalog_);
    return launch::run_job({.plan = plan_,
                            .directory = own_,
                            .bindings = bindings_,
                            .policy = policy_,
                            .observer = observer_,
                            .reader = reader,
                            .stop = stop_,
                            .before_trainer = [this] { announce(); }});
  }

 private:
  /// The code may have been edited while the job waited in the queue.
  bool has_recorded_code() const {
    const auto changes = launch::code_changes(results_, environment_, launch::CheckPoint::on_node);
    if (changes.empty()) return true;
    run_.record_cause(
        {FailureKind::cancelled,
         "the code changed while the job was queued: " + launch::list_changes(changes),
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

  void choose_rendezvous() {
    utsname names{};
    ::uname(&names);
    bindings_.master_addr = names.nodename;
    bindings_.port = std::to_string(launch::free_port());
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
             .picks_devices = plan_.picks_devices};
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

}  // namespace runbench::slurm
