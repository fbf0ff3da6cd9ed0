#include "errors.hpp"

#include <array>
#include <span>
#include <string>

#include "formats/unicode.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::graphcore {
namespace {

struct Signature {
  std::string_view marker;
  FailureKind kind;
  const char* hint;
};

constexpr const char* kTileMemoryHint =
    "use a smaller micro-batch, more recomputation, or more IPUs for each replica";
constexpr const char* kHostHint = "check that ssh reaches every host without a prompt";

constexpr std::array kProgramErrors{
    Signature{"graph_memory_allocation_error", FailureKind::oom, kTileMemoryHint},
    Signature{"Out of memory on tile", FailureKind::oom, kTileMemoryHint},
    Signature{"Cannot fit all variable data onto", FailureKind::oom, kTileMemoryHint},
    Signature{"stream_memory_allocation_error", FailureKind::oom,
              "the stream buffers are full; use fewer device iterations or a smaller batch"},
    Signature{"No files found in path", FailureKind::usage,
              "pass --dataset-dir: the program does not expand variables in its config"},
    Signature{"dataset_size must be greater than global batch size", FailureKind::usage,
              "use more data or a smaller global batch"},
    Signature{"must be divisible by 2 times the number of pipeline stages", FailureKind::usage,
              "change grad_acc_steps_per_replica"},
    Signature{"Total number of micro batches is zero", FailureKind::usage,
              "raise --total-num-train-samples to more than a global batch for each instance"},
    Signature{"Checkpoint path provided is either invalid", FailureKind::usage,
              "every host needs the checkpoint at that path"},
    Signature{"Replication factor given to poprun", FailureKind::usage,
              "throughput is computed from the config's replicas; make --num-replicas agree"},
    Signature{"Phase 2 pre-training should be done from a completed Phase 1", FailureKind::usage,
              "pass phase 1's checkpoint with --pretrained-ckpt-path"},
    Signature{"Checkpoint does not contain weights for weight", FailureKind::usage,
              "part of the model was not loaded; check that the checkpoint is of this model"},
};

constexpr std::array kLauncherErrors{
    Signature{"POPRUN [E]", FailureKind::exit, "poprun -vv says more"},
    Signature{"mpirun noticed that process rank", FailureKind::exit,
              "an instance was killed or crashed; for signal 9, see dmesg on its host"},
    Signature{"ORTE was unable to reliably start", FailureKind::exit, kHostHint},
    Signature{"ssh: connect to host", FailureKind::exit, kHostHint},
    Signature{"ssh: Could not resolve hostname", FailureKind::exit, kHostHint},
};

std::string quotation(std::string_view text) {
  constexpr std::size_t kWidth = 300;
  return formats::shortened(formats::valid_utf8(scan::trimmed(text)), kWidth);
}

std::optional<Failure> first_match(std::span<const Signature> signatures, std::string_view text) {
  for (const Signature& signature : signatures) {
    if (scan::contains(text, signature.marker))
      return Failure{signature.kind, quotation(text), signature.hint};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Failure> program_error_in(std::string_view text) {
  const bool is_source_code = scan::trimmed(text).starts_with("raise ");
  return is_source_code ? std::nullopt : first_match(kProgramErrors, text);
}

std::optional<Failure> launcher_error_in(std::string_view text) {
  if (exit_code_in(text).value_or(0) != 0)
    return Failure{FailureKind::exit, quotation(text), "look further up for an instance's error"};
  return first_match(kLauncherErrors, text);
}

std::optional<double> exit_code_in(std::string_view text) {
  const std::optional<Number> code =
      scan::field(scan::after(text, "POPRUN [").value_or(""), "terminated with exit code");
  return code ? std::optional(code->value) : std::nullopt;
}

}  // namespace runbench::graphcore
