#include "launch/ssh/remote_hosts.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <deque>
#include <fstream>
#include <sstream>

#include "devices/reservation.hpp"
#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "launch/scripts/ssh_commands.hpp"
#include "runbench/plugin/scanner.hpp"
#include "system/supervisor.hpp"

namespace runbench::ssh {
namespace {

/// A login may print lines of its own, so each answer has a label.
constexpr std::string_view kLabel = "runbench-";

/// The file's name has a hash of its contents, so that different builds can share a host.
const std::string& supervisor_in_home() {
  static const std::string path = [] {
    std::ostringstream bytes;
    bytes << std::ifstream(system::supervisor_path(), std::ios::binary).rdbuf();
    return fmt::format(".cache/runbench/supervisor-{:016x}", std::hash<std::string>()(bytes.str()));
  }();
  return path;
}

std::string probe_script() {
  return fmt::format(
      "echo; echo {0}system $(uname -sm); echo \"{0}home $HOME\"; "
      "command -v rsync >/dev/null && echo {0}rsync; "
      "test -x \"$HOME/{1}\" && echo {0}supervisor; {2}",
      kLabel, supervisor_in_home(), devices::survivors_script());
}

std::optional<std::string> answer_to(std::string_view question, std::string_view output) {
  const auto rest = scan::after(output, fmt::format("\n{}{}", kLabel, question));
  if (!rest) return std::nullopt;
  return std::string(scan::trimmed(rest->substr(0, rest->find('\n'))));
}

Error unreachable(const std::string& name, const std::string& output) {
  const std::vector<std::string> lines = formats::split_list(output, "\r\n");
  const char* hint = "check that it is up, and that 'ssh -o BatchMode=yes HOST true' works";
  if (scan::contains(output, "Host key verification failed"))
    hint = "runbench answers no prompt: connect to it once by hand, and check its key";
  if (scan::contains(output, "Permission denied"))
    hint = "runbench answers no prompt: run ssh-copy-id for it, or load the key with ssh-add";
  return Error(fmt::format("cannot reach the host {}: {}", name,
                           lines.empty() ? "it did not answer in time" : lines.back()),
               hint);
}

}  // namespace

std::vector<std::string> Connection::command(const std::string& host,
                                             const std::string& script) const {
  std::vector<std::string> argv = with_program_path(client(config, timeout), environment);
  argv.insert(argv.end(), {"--", host, "exec sh -c " + formats::shell_quote(script)});
  return argv;
}

Host read_answers(const std::string& name, const std::string& output) {
  utsname here{};
  ::uname(&here);
  const std::string ours = fmt::format("{} {}", here.sysname, here.machine);
  const std::optional<std::string> theirs = answer_to("system", output);
  const std::optional<std::string> home = answer_to("home", output);
  if (!theirs || !home) return {name, unreachable(name, output)};
  if (*theirs != ours) {
    return {name, Error(fmt::format("the host {} is {}, but this runbench is built for {}", name,
                                    *theirs, ours),
                        "start runbench on a machine of the same kind")};
  }
  if (!answer_to("rsync", output))
    return {name, Error(fmt::format("the host {} has no rsync", name), "install rsync there")};
  if (const auto survivor = devices::find_survivor(output)) {
    return {.name = name,
            .problem = Error(fmt::format("on {}, {}", name, survivor->what()), survivor->hint()),
            .is_occupied = true};
  }
  return {name, std::nullopt, *home + '/' + supervisor_in_home(),
          answer_to("supervisor", output).has_value()};
}

std::vector<Host> check_hosts(const std::vector<std::string>& names, const Connection& connection,
                              const std::stop_token& stop) {
  std::deque<system::Process> calls;
  for (const std::string& name : names)
    calls.emplace_back(connection.command(name, probe_script()), connection.environment,
                       system::Process::kMerge);
  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::seconds(static_cast<int>(connection.timeout));
  std::vector<Host> hosts;
  for (system::Process& process : calls) {
    process.finish(deadline, stop);
    hosts.push_back(read_answers(names[hosts.size()], process.output()));
  }
  return hosts;
}

std::vector<std::string> with_program_path(std::vector<std::string> argv,
                                           const system::Environment& env) {
  const auto program = system::find_program(argv.front(), env);
  if (!program) {
    throw Error(
        fmt::format("this machine has no {}, which is needed to reach other hosts", argv[0]),
        "install OpenSSH's client and rsync");
  }
  argv.front() = *program;
  return argv;
}

}  // namespace runbench::ssh
