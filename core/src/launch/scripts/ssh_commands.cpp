#include "launch/scripts/ssh_commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "formats/shell.hpp"
#include "formats/text.hpp"

namespace runbench::ssh {
namespace fs = std::filesystem;
namespace {

/// rsync splits the value of --rsh itself. It has no backslash escapes, and reads "" as one quote.
std::vector<Word> rsync(const Plan& plan, double timeout) {
  std::vector<std::string> words = client(plan.ssh_config, timeout);
  for (std::string& word : words) {
    if (word.find_first_of(" '\"") != std::string::npos)
      word = '"' + formats::replaced(word, "\"", "\"\"") + '"';
  }
  return {"rsync", "--archive", "--protect-args", "--info=progress2",
          "--rsh=" + formats::join(words, " ")};
}

std::string rsync_prefix(const std::string& host) {
  const std::string address = formats::without_user(host);
  if (address.find(':') == std::string::npos) return host + ':';
  return fmt::format("{}[{}]:", host.substr(0, host.size() - address.size()), address);
}

/// A backslash escapes only in a pattern that has a wildcard.
Word pattern_under(const Word& path, const std::string& pattern) {
  if ((path.shown() + pattern).find_first_of("*?[") == std::string::npos) return path + pattern;
  Word escaped;
  for (Word::Part part : path.parts()) {
    for (const std::string special : {"\\", "*", "?", "["})
      part.text = formats::replaced(part.text, special, '\\' + special);
    escaped += Word(part);
  }
  return escaped + pattern;
}

/// `--relative` makes the missing parents, and the next two flags leave existing parents alone,
/// even if they are links.
std::vector<Word> rsync_for(const Plan& plan, double timeout, const Plan::Copy& copy) {
  std::vector<Word> argv = rsync(plan, timeout);
  argv.insert(argv.end(), {"--relative", "--no-implied-dirs", "--keep-dirlinks"});
  if (copy.follow_links) argv.emplace_back("--copy-dirlinks");
  for (const std::string& pattern : copy.exclude) {
    argv.push_back("--exclude=" +
                   (pattern.starts_with('/') ? pattern_under(copy.path, pattern) : Word(pattern)));
  }
  if (copy.from.empty() && copy.path != Word::result_dir())
    argv.push_back("--exclude=" + Word::result_dir());
  argv.emplace_back("--");
  return argv;
}

/// Without the slash, a host would get just the link.
Word source_of(const Plan::Copy& copy) {
  std::error_code ignored;
  const std::string path = copy.path.shown();
  return fs::is_symlink(path, ignored) && fs::is_directory(path, ignored) ? copy.path + "/"
                                                                          : copy.path;
}

}  // namespace

std::vector<std::string> hosts_of(const Plan& plan) {
  std::vector<std::string> hosts;
  const auto add = [&](const std::string& host) {
    if (!host.empty() && std::ranges::count(hosts, host) == 0) hosts.push_back(host);
  };
  for (const std::string& host : plan.hosts) add(host);
  for (const Command& command : plan.commands) add(command.host);
  for (const Plan::Copy& copy : plan.copies) add(copy.from);
  return hosts;
}

std::size_t hosts_needed_at(const Plan& plan) {
  const auto first = std::ranges::find_if(plan.commands, [](const Command& command) {
    return command.name == kTrainer || !command.host.empty();
  });
  return static_cast<std::size_t>(first - plan.commands.begin());
}

std::vector<std::string> client(const std::string& config, double timeout) {
  std::vector<std::string> argv{"ssh"};
  if (!config.empty()) argv.insert(argv.end(), {"-F", config});
  argv.insert(argv.end(),
              {"-T", "-oBatchMode=yes", "-oRemoteCommand=none", "-oServerAliveCountMax=3",
               fmt::format("-oServerAliveInterval={}", std::ceil(timeout / 4))});
  return argv;
}

double timeout_for(double grace) { return std::clamp(12 * grace, 10.0, 3600.0); }

std::vector<Transfer> transfers_of(const Plan& plan, double timeout) {
  std::vector<Transfer> transfers;
  const auto add = [&](const std::string& host, const Plan::Copy& copy, bool is_pull) {
    std::vector<Word> argv = rsync_for(plan, timeout, copy);
    argv.push_back(is_pull ? rsync_prefix(host) + copy.path : source_of(copy));
    argv.emplace_back(is_pull ? "/" : rsync_prefix(host) + '/');
    transfers.push_back({host, copy.path, is_pull, std::move(argv)});
  };
  for (const Plan::Copy& copy : plan.copies) {
    if (!copy.from.empty()) add(copy.from, copy, true);
  }
  for (const std::string& host : hosts_of(plan)) {
    for (const Plan::Copy& copy : plan.copies) {
      if (host != copy.from) add(host, copy, false);
    }
  }
  return transfers;
}

Transfer upload(const Plan& plan, double timeout, const std::string& program,
                const std::string& host, const std::string& path) {
  std::vector<Word> argv = rsync(plan, timeout);
  argv.insert(argv.end(), {fmt::format("--rsync-path=mkdir -p {} && rsync",
                                       formats::shell_quote(fs::path(path).parent_path().string())),
                           "--copy-links", "--", program, rsync_prefix(host) + path});
  return {host, path, false, std::move(argv)};
}

Plan spelt_out(Plan plan) {
  std::vector<Command> commands;
  for (Transfer& transfer : transfers_of(plan, kDefaultTimeout)) {
    commands.push_back({.name = fmt::format("copy-{}", commands.size() + 1),
                        .argv = std::move(transfer.argv),
                        .cwd = "/"});
  }
  plan.commands.insert(plan.commands.begin() + static_cast<std::ptrdiff_t>(hosts_needed_at(plan)),
                       commands.begin(), commands.end());
  return plan;
}

}  // namespace runbench::ssh
