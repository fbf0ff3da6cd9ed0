#include "suite/slurm_request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "formats/units.hpp"
#include "loader/contract.hpp"
#include "runbench/plugin/scanner.hpp"
#include "system/bindings.hpp"

namespace runbench::suite {
namespace {

/// An option of sbatch that the user may not set, because runbench depends on it.
struct Reserved {
  std::string_view flag;
  std::string_view letter;
  const char* hint;
};

constexpr const char* kOwnFiles =
    "each job works in its run's directory; set 'cwd' in the suite instead";
constexpr const char* kOneJobEach = "runbench submits and follows one job for each run";
constexpr std::array kReserved{
    Reserved{"--nodes", "-N", "write 'nodes' under 'slurm:'"},
    Reserved{"--job-name", "-J", "runbench finds its jobs by their names"},
    Reserved{"--output", "-o", kOwnFiles},
    Reserved{"--error", "-e", kOwnFiles},
    Reserved{"--chdir", "-D", kOwnFiles},
    Reserved{"--array", "-a", kOneJobEach},
    Reserved{"--wait", "-W", kOneJobEach},
    Reserved{"--wrap", "", kOneJobEach},
    Reserved{"--test-only", "", "'runbench plan' shows the scripts"},
    Reserved{"--requeue", "", "'runbench resume' does a pre-empted run again, in a new directory"},
    Reserved{"--clusters", "-M", "set SLURM_CLUSTERS instead"},
};

/// sbatch accepts any prefix of an option's name, such as `--cluster` for `--clusters`.
void check_sbatch_option(const Value& option) {
  const std::string& text = option.text();
  const std::string name = text.substr(0, text.find('='));
  for (const auto& [flag, letter, hint] : kReserved) {
    if ((name.size() > 2 && flag.starts_with(name)) ||
        (!letter.empty() && text.starts_with(letter)))
      throw Error(option.where(), fmt::format("sbatch's {} cannot be set", flag), hint);
  }
}

Value plain_text(const Word& word, const Location& where) {
  if (word != word.shown())
    throw Error(where, "'" + word.shown() + "' is not known until Slurm has started the job");
  if (word.shown().find_first_of("\r\n") != std::string::npos)
    throw Error(where, "a setting for Slurm must be on one line");
  return Value(word.shown()).at(where);
}

/// Slurm's own spellings, such as `90` minutes or `1-12:00:00`, stay as they are.
std::string time_limit(const Value& time) {
  const std::string& text = time.text();
  const std::string lower = formats::lower_case(text);
  if (text.find_first_not_of("0123456789:-") == std::string::npos || lower == "unlimited" ||
      lower == "infinite")
    return text;
  return Value(std::ceil(formats::parse_duration(time) / 60)).text();
}

/// Returns the number in `8` or `a100:8`.
int gpu_count(const Value& gpus) {
  const std::string& text = gpus.text();
  return formats::count_of(Value(text.substr(text.rfind(':') + 1)).at(gpus.where()), 0);
}

std::string gres_for(const SlurmSettings& settings, const Plan& plan,
                     const devices::Vendor& vendor) {
  const Value& gpus = settings.gpus;
  if (gpus.is_null()) {
    const bool asks_itself = std::ranges::any_of(settings.options.list(), [](const Value& word) {
      return word.text().starts_with("--gpus") || word.text().starts_with("-G") ||
             word.text() == "--gres" || word.text().starts_with("--gres=") ||
             scan::contains(word.text(), "gres/gpu");
    });
    return asks_itself || plan.devices == 0 ? ""
                                            : fmt::format("{}:{}", vendor.resource, plan.devices);
  }
  const int count = gpu_count(gpus);
  if (count > 0 && count < plan.devices) {
    throw Error(gpus.where(),
                fmt::format("a case needs {} on each node, but Slurm is asked for {}",
                            formats::counted(plan.devices, "device"), count),
                "leave 'gpus' out, and each job asks for what its case needs");
  }
  return count == 0 ? "" : vendor.resource + ':' + gpus.text();
}

/// Slurm tells a job which GPUs it may use only if the job asked for some, and it has no such
/// variable for other devices. Jobs that share a node without one would all use its first devices.
bool needs_whole_nodes(const SlurmSettings& settings, const Plan& plan,
                       const devices::Vendor& vendor) {
  const bool asks_for_none = !settings.gpus.is_null() && gpu_count(settings.gpus) == 0;
  return plan.picks_devices || (plan.devices > 0 && (asks_for_none || vendor.resource != "gpu"));
}

/// A trainer that is started on the first node only must start its ranks on the others itself.
void check_trainer_uses_all_nodes(const Command& trainer, const Value& nodes,
                                  const Context& context) {
  const auto mentions = [&](std::initializer_list<std::string_view> programs) {
    return std::ranges::any_of(trainer.argv, [&](const Word& word) {
      const std::string name = std::filesystem::path(word.shown()).filename();
      return std::ranges::any_of(programs, [&](auto known) { return name.starts_with(known); });
    });
  };
  if (mentions({"srun", "mpirun", "mpiexec", "poprun", "horovodrun", "deepspeed"})) return;
  constexpr const char* kHint =
      "to start it on each node, use {node_rank} or {master_addr} in its arguments or in 'env'";
  if (mentions({"torchrun", "torch.distributed.", "accelerate"})) {
    throw Error(nodes.where(),
                fmt::format("the trainer would use only the first of {} nodes", nodes.text()),
                kHint);
  }
  context.warn(fmt::format(
      "the trainer starts on the first node alone, and must reach the others itself; {}", kHint));
}

}  // namespace

SlurmSettings slurm_settings(const SlurmSettings& given, const Placeholders& placeholders) {
  SlurmSettings settings = given;
  for (Value* value :
       {&settings.partition, &settings.account, &settings.time, &settings.nodes, &settings.gpus}) {
    if (!value->is_null()) *value = plain_text(placeholders.word(*value), value->where());
  }
  Value::List options;
  for (const Word& word : placeholders.words(given.options))
    check_sbatch_option(options.emplace_back(plain_text(word, given.options.where())));
  if (!options.empty() && !options.front().text().starts_with('-')) {
    throw Error(given.options.where(), options.front().quoted() + " is not an option of sbatch",
                "write each option as on sbatch's command line, such as --mem=64G");
  }
  settings.options = std::move(options);
  return settings;
}

int nodes_in(const SlurmSettings& settings) {
  return settings.nodes.is_null() ? 1 : formats::count_of(settings.nodes, 1);
}

std::optional<int> devices_of_each_node(const Config& config) {
  const Value& gpus = config.slurm.gpus;
  if (!config.policy.slurm || !gpus.is_scalar() || gpus.text().find('{') != std::string::npos ||
      gpu_count(gpus) == 0)
    return std::nullopt;
  return gpu_count(gpus);
}

SlurmRequest slurm_request(const SlurmSettings& settings, const Plan& plan,
                           const devices::Vendor& vendor, const Context& context) {
  SlurmRequest request{.nodes = nodes_in(settings), .gres = gres_for(settings, plan, vendor)};
  if (request.nodes > 1) {
    const Plan trainer{.commands = {loader::trainer_of(plan)}};
    request.trains_on_each_node = system::refers_to(trainer, Word::Kind::node_rank) ||
                                  system::refers_to(trainer, Word::Kind::master_addr);
    if (!request.trains_on_each_node)
      check_trainer_uses_all_nodes(trainer.commands.front(), settings.nodes, context);
  }
  if (!settings.partition.is_null())
    request.options.push_back("--partition=" + settings.partition.text());
  if (!settings.account.is_null())
    request.options.push_back("--account=" + settings.account.text());
  if (!settings.time.is_null()) request.options.push_back("--time=" + time_limit(settings.time));
  if (needs_whole_nodes(settings, plan, vendor)) request.options.emplace_back("--exclusive");
  for (const Value& option : settings.options.list()) request.options.push_back(option.text());
  return request;
}

}  // namespace runbench::suite
