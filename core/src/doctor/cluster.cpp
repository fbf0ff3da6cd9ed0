#include <fmt/format.h>

#include <set>

#include "doctor/checks.hpp"
#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "formats/units.hpp"
#include "launch/preflight.hpp"
#include "launch/scripts/ssh_commands.hpp"
#include "launch/slurm/client.hpp"
#include "launch/ssh/check_hosts.hpp"
#include "runbench/plugin/scanner.hpp"
#include "system/process.hpp"

namespace runbench::checks {
namespace fs = std::filesystem;
namespace {

/// Returns a lower bound if the directory is too large to walk in 5 s.
std::uintmax_t bytes_under(const fs::path& path) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  std::uintmax_t total = formats::size_of(path);
  std::error_code status;
  for (fs::recursive_directory_iterator
           entry(path, fs::directory_options::skip_permission_denied, status),
       end;
       !status && entry != end && std::chrono::steady_clock::now() < deadline;
       entry.increment(status))
    total += formats::size_of(entry->path());
  return total;
}

/// Checks the nearest ancestor of the path that exists on the host.
bool has_room(Findings& findings, const ssh::Connection& connection, const std::string& host,
              const std::string& path, std::uintmax_t bytes) {
  const std::string script = fmt::format(
      "p={}; [ -e \"$p\" ] && echo has-it; until [ -e \"$p\" ]; do p=$(dirname \"$p\"); done; "
      "[ -w \"$p\" ] || echo read-only; set -- $(df -Pk \"$p\" | tail -n 1); echo free-kib $4",
      formats::shell_quote(path));
  const std::string answer =
      system::capture(ssh::call(connection.config, connection.timeout, host, script),
                      connection.environment)
          .value_or("");
  const bool has_it = scan::contains(answer, "has-it");
  const std::optional<Number> free = scan::field(answer, "free-kib");
  if (scan::contains(answer, "read-only")) {
    findings.add(has_it ? Diagnosis::Level::warning : Diagnosis::Level::problem,
                 fmt::format("{} cannot be written on {}", path, host),
                 "create that directory on the host, and make it writable for your user");
    return false;
  }
  if (has_it || !free || free->value * 1024 >= static_cast<double>(bytes)) return true;
  findings.add(Diagnosis::Level::problem,
               fmt::format("{} has {} free for {}, which needs {}", host,
                           formats::format_bytes(static_cast<std::uintmax_t>(free->value * 1024)),
                           path, formats::format_bytes(bytes)),
               "make room there");
  return false;
}

}  // namespace

void check_hosts(Findings findings, const suite::Planned& planned) {
  std::set<std::string> names;
  std::map<std::string, std::uintmax_t> paths;
  ssh::Connection connection{"", ssh::kDefaultTimeout, planned.environment};
  const auto gather = [&](const Plan& plan) {
    for (const std::string& name : ssh::hosts_of(plan)) names.insert(name);
    if (!plan.ssh_config.empty()) connection.config = plan.ssh_config;
    for (const Plan::Copy& copy : plan.copies) {
      const std::string path = copy.path.shown();
      if (copy.from.empty() && copy.path == path && !paths.contains(path))
        paths[path] = bytes_under(path);
    }
  };
  gather(planned.sweep.plan.setup);
  for (const PlannedCase& point : planned.sweep.plan.cases) gather(point.plan);

  findings.passes([&] {
    for (const ssh::Host& host : ssh::check_hosts({names.begin(), names.end()}, connection, {})) {
      bool is_ready = !host.problem;
      if (host.problem) findings.add(Diagnosis::Level::problem, *host.problem);
      for (const auto& [path, bytes] : paths)
        is_ready &= !host.problem && has_room(findings, connection, host.name, path, bytes);
      if (is_ready) findings.ok(host.name + " answers, and has rsync and room");
    }
  });
}

void check_queue(Findings findings, const suite::Planned& planned) {
  std::set<std::string> waits;
  if (!findings.passes([&] { waits = launch::check_slurm(planned); })) return;
  for (const std::string& wait : waits)
    findings.add(Diagnosis::Level::warning, wait,
                 "'sinfo -R' lists the nodes that are out of service");
  findings.ok(slurm::Client(planned.environment).is_in_allocation()
                  ? "the runs fit this allocation, as steps"
                  : "it would take each case's job");
}

}  // namespace runbench::checks
