#include "launcher.hpp"
#include "parser.hpp"
#include "runbench/plugin/sdk.hpp"

namespace runbench::graphcore {
namespace {

Metric loss_part(std::string name) {
  return {.name = std::move(name),
          .better = Better::lower,
          .summary = Summary::last,
          .detail = true,
          .curve = true};
}

Option place(std::string name, std::string help, std::string variable = {}) {
  return {.name = std::move(name),
          .type = OptionType::path,
          .help = std::move(help),
          .variable = std::move(variable)};
}

std::vector<Option> pod_options() {
  return {
      {.name = "model",
       .help = "Chooses BERT's size.",
       .choices = {"base", "large"},
       .position = 1,
       .axis = true,
       .required = true},
      {.name = "pod",
       .help = "Chooses the system.",
       .default_value = "POD64",
       .choices = {"POD64"},
       .position = 2},
      {.name = "allocation",
       .help = "Names the V-IPU allocation.",
       .position = 3,
       .required = true},
      {.name = "partition",
       .help = "Names the V-IPU partition, which each run resets.",
       .position = 4,
       .required = true},
      {.name = "vipu_host", .help = "Names the V-IPU server.", .position = 5, .required = true},
      {.name = "hosts",
       .type = OptionType::list,
       .help = "Names the hosts, which run one instance each.",
       .position = 6,
       .required = true},
      {.name = "subnet",
       .help = "Sets the network for MPI. The default is the /16 of the hosts' addresses."},
      {.name = "copy_ssh_id",
       .type = OptionType::boolean,
       .help = "Runs ssh-copy-id for each host first."},
      {.name = "phase",
       .help = "Chooses the phase of pre-training. The value 'both' passes the first phase's "
               "checkpoint to the second.",
       .default_value = "1",
       .choices = {"1", "2", "both"}},
      place(kCheckpoint, "Names the checkpoints to start from. Only phase 2 needs them."),
      {.name = "samples",
       .type = OptionType::integer,
       .help = "Trains on only this many samples, to measure throughput.",
       .minimum = 1,
       .axis = true},
      {.name = "wandb",
       .type = OptionType::boolean,
       .help = "Uploads the run to Weights & Biases."},
      place("root",
            "Names a checkout of graphcore/examples, or its nlp/bert/tensorflow2. The default is "
            "the current directory."),
      {.name = "user", .help = "Uses this user's directory under /localdata.", .variable = "USER"},
      place("sdk", "Names the directory of the Poplar SDKs. The default is /localdata/$USER/sdks."),
      place(
          "venv",
          "Names the directory of the Python environments. The default is /localdata/$USER/venvs."),
      place("cache",
            "Names the hosts' cache of executables. The default is /localdata/$USER/exec_cache."),
      place("datasets_dir", "Names the directory that holds wikipedia/.", "DATASETS_DIR"),
      place(
          "data",
          "Names the directory that holds 128/ and 384/. The default is $DATASETS_DIR/wikipedia."),
      {.name = kWarmup,
       .help = "Leaves this many leading records out of the throughput. The value 'auto' detects "
               "the warm-up. The default is 1."},
      {.name = "extra_args",
       .type = OptionType::arguments,
       .help = "Passes more arguments to run_pretraining.py.",
       .trailing = true},
  };
}

/// Returns the errors of Poplar, of the BERT program and of the launchers. The program only logs
/// some of its errors and goes on, so those are fatal by themselves.
std::vector<ErrorPattern> error_patterns() {
  using enum ErrorPattern::Role;
  using enum FailureKind;
  return {
      {"graph_memory_allocation_error|Out of memory on tile|Cannot fit all variable data onto", oom,
       "use a smaller micro-batch, more recomputation, or more IPUs for each replica"},
      {"stream_memory_allocation_error", oom,
       "the stream buffers are full; use fewer device iterations or a smaller batch"},
      {"No files found in path", usage,
       "pass --dataset-dir: the program does not expand variables in its config", fatal},
      {"dataset_size must be greater than global batch size", usage,
       "use more data or a smaller global batch", fatal},
      {"must be divisible by 2 times the number of pipeline stages", usage,
       "change grad_acc_steps_per_replica", fatal},
      {"Total number of micro batches is zero", usage,
       "raise --total-num-train-samples to more than a global batch for each instance", fatal},
      {"Checkpoint path provided is either invalid", usage,
       "every host needs the checkpoint at that path", fatal},
      {"Replication factor given to poprun", usage,
       "throughput is computed from the config's replicas; make --num-replicas agree", fatal},
      {"Phase 2 pre-training should be done from a completed Phase 1", usage,
       "pass phase 1's checkpoint with --pretrained-ckpt-path", fatal},
      {"Checkpoint does not contain weights for weight", usage,
       "part of the model was not loaded; check that the checkpoint is of this model", fatal},
      {R"(POPRUN \[.*terminated with exit code -?[1-9])", FailureKind::exit,
       "look further up for an instance's error", consequence},
      {R"(POPRUN \[E\])", FailureKind::exit, "poprun -vv says more", consequence},
      {"mpirun noticed that process rank", FailureKind::exit,
       "an instance was killed or crashed; for signal 9, see dmesg on its host", consequence},
      {"ORTE was unable to reliably start|ssh: connect to host|ssh: Could not resolve hostname",
       FailureKind::exit, "check that ssh reaches every host without a prompt", consequence},
  };
}

Description describe() {
  return {
      .name = "graphcore",
      .summary = "BERT pre-training on a Graphcore POD64, and the logs of its other IPU examples",
      .accelerator = "ipu",
      .options = pod_options(),
      .metrics =
          {
              // The first record's rate includes compilation.
              {.name = kThroughput,
               .unit = "samples/s",
               .summary = Summary::mean,
               .warmup = 1,
               .required = true,
               .curve = true},
              {.name = "loss", .summary = Summary::last, .curve = true},
              {.name = "compile_time",
               .unit = "s",
               .better = Better::lower,
               .summary = Summary::max},
              {.name = "step_time", .unit = "ms", .summary = Summary::mean, .detail = true},
              loss_part("mlm_loss"),
              loss_part("nsp_loss"),
              {.name = "num_samples", .summary = Summary::last, .detail = true},
              {.name = "learning_rate", .summary = Summary::last, .detail = true},
          },
      // Compile time has no gate, since the executable cache decides it.
      .gates = {{.metric = kThroughput}, {.metric = "loss"}},
      .option_uses = OptionUses{.reading = {kWarmup}},
      .records_are_steps = true,  // The examples number their records by micro-batches.
      .errors = error_patterns(),
  };
}

}  // namespace
}  // namespace runbench::graphcore

RUNBENCH_PLUGIN(runbench::graphcore::describe(), runbench::graphcore::PodLauncher,
                runbench::graphcore::PoplarParser)
