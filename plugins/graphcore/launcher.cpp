#include "launcher.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "application.hpp"
#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "parser.hpp"
#include "runbench/plugin/scanner.hpp"
#include "runbench/plugin/warmup.hpp"

namespace runbench::graphcore {
namespace fs = std::filesystem;
namespace {

constexpr const char* kSubnetHint = "give MPI's network with --subnet, as in 10.1.0.0/16";

/// The first two bytes of an IPv4 address.
using Prefix = std::uint32_t;

bool is_loopback(Prefix prefix) { return prefix >> 8U == IN_LOOPBACKNET; }

std::string cidr(Prefix prefix) {
  return fmt::format("{}.{}.0.0/16", prefix >> 8U, prefix & 0xffU);
}

std::vector<Prefix> prefixes_of(const Value& host) {
  const addrinfo hints{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const std::string name = formats::without_user(host.text());
  if (const int status = ::getaddrinfo(name.c_str(), nullptr, &hints, &first); status != 0) {
    throw Error(host.where(),
                fmt::format("cannot find an IPv4 address for {}: {}", name, ::gai_strerror(status)),
                fmt::format("if only ssh knows the name, {}", kSubnetHint));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  std::vector<Prefix> prefixes;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next)
    prefixes.push_back(ntohl(reinterpret_cast<sockaddr_in*>(entry->ai_addr)->sin_addr.s_addr) >>
                       16U);
  return prefixes;
}

/// Validates `--subnet`. Open MPI also accepts interface names, and lists.
std::string checked(const Value& subnet) {
  const auto is_allowed = [](char c) {
    return scan::is_word(c) || scan::contains("./,-:", {&c, 1});
  };
  const std::string& text = subnet.text();
  const bool lacks_length = !text.empty() && scan::is_digit(text[0]) && !scan::contains(text, "/");
  if (text.empty() || lacks_length || text[0] == '-' || !std::ranges::all_of(text, is_allowed))
    throw Error(subnet.where(), subnet.quoted() + " is not a network", kSubnetHint);
  return text;
}

/// Returns the network for MPI: `chosen`, or else the /16 that holds all the hosts' addresses.
/// Throws if a name cannot be resolved, or if there is no such network.
std::string subnet_of(const Value& hosts, const Value& chosen) {
  if (!chosen.is_null()) return checked(chosen);
  std::vector<std::vector<Prefix>> all;
  for (const Value& host : hosts.list()) all.push_back(prefixes_of(host));

  // Many machines resolve their own name to 127.0.1.1, which does not identify their network.
  const auto is_only_loopback = [](const auto& own) {
    return std::ranges::all_of(own, is_loopback);
  };
  if (!std::ranges::all_of(all, is_only_loopback)) std::erase_if(all, is_only_loopback);

  for (const Prefix prefix : all.front()) {
    const auto has_it = [&](const auto& own) { return std::ranges::count(own, prefix) > 0; };
    if (std::ranges::all_of(all, has_it)) return cidr(prefix);
  }
  throw Error(
      hosts.where(),
      fmt::format("the hosts are not all in {}, as the first is", cidr(all.front().front())),
      kSubnetHint);
}

std::vector<std::string> hosts_in(const Value& options) {
  std::vector<std::string> hosts;
  for (const Value& host : options["hosts"].list()) {
    formats::check_host_name(host.text(), options["hosts"].where());
    if (std::ranges::count(hosts, host.text()) > 0)
      throw Error(options["hosts"].where(), "the host " + host.text() + " is named twice");
    hosts.push_back(host.text());
  }
  if (hosts.empty()) throw Error(options["hosts"].where(), "no host is named");
  return hosts;
}

/// Returns the option's value, or else the usual directory on a pod's hosts.
std::string local_data(const Value& options, const std::string& option, const std::string& usual) {
  if (!options[option].is_null()) return options[option].text();
  if (options["user"].is_null()) {
    throw Error(fmt::format("USER is not set, so /localdata/$USER/{} is unknown", usual),
                fmt::format("give --user NAME, or --{} DIR", option));
  }
  return fs::path("/localdata") / options["user"].text() / usual;
}

/// Returns the data directory of the case's phase, or nothing if the trainer generates its data.
std::optional<std::string> data_of(const Value& options) {
  const Value generated = value_of_flag(words(options["extra_args"]), "--generated-dataset");
  if (!generated.is_null() && generated.boolean()) return std::nullopt;
  if (options["data"].is_null() && options["datasets_dir"].is_null()) {
    throw Error("DATASETS_DIR is not set, so the data cannot be found",
                "set it, or give --datasets-dir DIR or --data DIR");
  }
  fs::path data = options["data"].is_null() ? fs::path(options["datasets_dir"].text()) / "wikipedia"
                                            : fs::path(options["data"].text());
  if (data.filename() == sequence_length("1") || data.filename() == sequence_length("2"))
    data = data.parent_path();
  return data / sequence_length(options["phase"].text());
}

std::vector<Word> poprun(const Value& options, const Config& config) {
  const std::vector<std::string> hosts = hosts_in(options);
  return {"poprun",
          "-vv",
          "--host",
          formats::join(hosts, ","),
          "--num-ilds",
          "1",
          "--num-instances",
          std::to_string(hosts.size()),
          "--num-replicas",
          std::to_string(config.replicas),
          "--ipus-per-replica",
          std::to_string(config.ipus_per_replica),
          "--vipu-server-host=" + options["vipu_host"].text(),
          "--vipu-allocation=" + options["allocation"].text(),
          "--reset-partition=yes",
          "--update-partition=yes",
          "--remove-partition=no",
          "--vipu-partition=" + options["partition"].text(),
          fmt::format("--mpi-global-args=--mca btl_tcp_if_include {0} --mca oob_tcp_if_include {0}",
                      subnet_of(options["hosts"], options["subnet"]))};
}

/// With a relative path, phase 2 could not find the checkpoint, and would be skipped after phase 1
/// has run for hours.
void check_saves_at_absolute_path(const std::vector<Word>& arguments) {
  const Value path = value_of_flag(arguments, "--save-ckpt-path");
  // A path that starts with `<` or `$` is only known at launch.
  if (path.is_null() || path.text().find_first_of("/<$") == 0) return;
  throw Error(path.where(), path.quoted() + " is relative, so phase 2 could not be given it",
              "give an absolute path");
}

/// Passes phase 1's checkpoint to phase 2. Only the first instance saves it, so it is copied to the
/// other hosts.
void add_checkpoint(const Case& point, Plan& plan) {
  const Value& options = point.options;
  const bool is_first = options["phase"] == "1";
  const bool runs_both_phases = options["both_phases"] == true;
  if (is_first && runs_both_phases) {
    check_saves_at_absolute_path(words(options["extra_args"]));
    plan.reading.parsers.front().settings.set(kCheckpoint, true);
  }

  Word checkpoint = options[kCheckpoint].is_null() ? "" : options[kCheckpoint].text();
  if (!is_first && runs_both_phases) {
    checkpoint = Word::fact(kCheckpoint);
    plan.follows = point.params;
    plan.follows.set("phase", 1);
    plan.copies.push_back({.path = checkpoint, .from = plan.hosts.front()});
  } else if (!is_first && checkpoint.empty()) {
    throw Error("phase 2 needs a checkpoint of phase 1", "give --checkpoint DIR, or --phase both");
  }
  std::vector<Word>& argv = plan.commands.front().argv;
  if (!checkpoint.empty()) argv.insert(argv.end(), {"--pretrained-ckpt-path", checkpoint});
}

}  // namespace

std::vector<Case> PodLauncher::expand(const std::vector<Case>& matrix, const Context& /*context*/) {
  std::vector<Case> cases;
  for (Case point : matrix) {
    const bool is_both = point.options["phase"] == "both";
    point.options.set("both_phases", is_both);
    for (const int phase :
         is_both ? std::vector{1, 2} : std::vector{std::stoi(point.options["phase"].text())}) {
      point.params.set("phase", phase);
      point.options.set("phase", std::to_string(phase));
      cases.push_back(point);
    }
  }
  return cases;
}

Plan PodLauncher::setup(const std::vector<Case>& cases, const Context& context) {
  Plan plan;
  const auto add = [&](Plan::Copy copy) {
    if (std::ranges::count(plan.copies, copy.path, &Plan::Copy::path) == 0)
      plan.copies.push_back(std::move(copy));
  };
  for (const auto& [params, options] : cases) {
    for (const std::string& host : hosts_in(options)) {
      if (std::ranges::count(plan.hosts, host) == 0) plan.hosts.push_back(host);
    }
    add({find_application(options["root"]).string(),
         {"/checkpoints", "wandb", "profile/*", "runbench-results"}});
    add({local_data(options, "venv", "venvs")});
    add({local_data(options, "sdk", "sdks")});
    if (const auto data = data_of(options)) add({.path = *data, .follow_links = true});
    if (!options[kCheckpoint].is_null()) add({options[kCheckpoint].text()});
  }
  if (cases.front().options["copy_ssh_id"] != true) return plan;
  for (const std::string& host : plan.hosts) {
    Command command{.name = fmt::format("ssh-copy-id-{}", plan.commands.size() + 1),
                    .argv = {"ssh-copy-id", host}};
    if (!context.ssh_config.empty())
      command.argv.insert(command.argv.begin() + 1, {"-F", context.ssh_config});
    plan.commands.push_back(std::move(command));
  }
  return plan;
}

Plan PodLauncher::plan(const Case& point, const Context& context) {
  const Value& options = point.options;
  Plan plan{.hosts = hosts_in(options),
            .locks = {"partition " + options["partition"].text()},
            .reading = reading(options)};
  const fs::path application = find_application(options["root"]);
  const fs::path program = application / "run_pretraining.py";
  if (!fs::exists(program)) context.warn(program.string() + " does not exist");
  const std::vector<Word> extra = words(options["extra_args"]);
  const Config config = read_config(application, options, extra);

  plan.commands = {{.argv = poprun(options, config),
                    .env = {{"TF_POPLAR_FLAGS", "--executable_cache_path=" +
                                                    local_data(options, "cache", "exec_cache")}},
                    .cwd = application.string()}};
  std::vector<Word>& argv = plan.commands.front().argv;
  argv.insert(argv.end(), {context.python_given ? context.python : "python", program.string(),
                           "--config", config.name});
  if (const auto data = data_of(options)) argv.insert(argv.end(), {"--dataset-dir", *data});
  argv.insert(argv.end(), {"--enable-wandb", options["wandb"] == true ? "true" : "false"});
  if (!options["samples"].is_null())
    argv.insert(argv.end(), {"--total-num-train-samples", options["samples"].text()});
  add_checkpoint(point, plan);
  argv.insert(argv.end(), extra.begin(), extra.end());
  return plan;
}

Reading PodLauncher::reading(const Value& options) {
  Reading reading{.parsers = {{"graphcore"}}};
  const WarmupRule rule{.own = 1, .why_not_zero = "the first record includes compilation"};
  reading.warmup = choose_warmup(options, rule, reading).value_or(0);
  return reading;
}

}  // namespace runbench::graphcore
