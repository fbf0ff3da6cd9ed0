#include "launch/local/job.hpp"

#include <fmt/format.h>

#include "formats/shell.hpp"
#include "launch/scripts/ssh_commands.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "system/credential_store.hpp"

namespace runbench::launch {
namespace {

using formats::shell_quote;

std::string in_shell(const Word& word, const system::Bindings& bindings) {
  std::string out;
  for (const Word::Part& part : word.parts()) {
    switch (part.kind) {
      case Word::Kind::text: out += system::shell_word_with_credentials(part.text); break;
      case Word::Kind::run_dir: out += R"("$runbench_run")"; break;
      case Word::Kind::result_dir: out += R"("$runbench_results")"; break;
      case Word::Kind::variable: out += fmt::format(R"("${{{}?}}")", part.text); break;
      case Word::Kind::path_tail: out += fmt::format(R"("${{{0}:+:${0}}}")", part.text); break;
      default: out += shell_quote(system::resolve(Word(part), bindings));
    }
  }
  return out.empty() ? "''" : out;
}

std::string directories(const Plan& plan, const store::RunDirectory& directory) {
  const bool uses_run = system::refers_to(plan, Word::Kind::run_dir);
  const bool uses_results = system::refers_to(plan, Word::Kind::result_dir);
  std::string out;
  if (uses_run || uses_results)
    out += "runbench_here=$(CDPATH='' cd -- \"$(dirname -- \"$0\")\" && pwd -P)\n";
  if (uses_results) {
    out += fmt::format("runbench_results=$runbench_here/{}\n",
                       directory.root().lexically_relative(directory.path()).string());
  }
  if (!uses_run) return out;
  out += "runbench_run=$(mktemp -d \"$runbench_here/again.XXXXXX\")\n";
  for (const Plan::File& file : plan.files) {
    out += fmt::format("(cd \"$runbench_here/{}\" && cp --parents -- {} \"$runbench_run\")\n",
                       store::RunDirectory::kOutput, shell_quote(file.name));
  }
  return out;
}

/// The arguments are expanded first, and the variables in one statement, so that each sees the
/// environment as runbench did.
std::string subshell(const Command& command, const system::Bindings& bindings) {
  std::string out = "(\n  set --";
  for (const Word& word : command.argv) out += ' ' + in_shell(word, bindings);
  out += "\n  cd " + in_shell(command.cwd, bindings) + '\n';
  if (!command.env.empty()) out += "  export";
  for (const auto& [name, value] : command.env)
    out += fmt::format(" {}={}", name, in_shell(value, bindings));
  if (!command.env.empty()) out += '\n';
  for (const std::string& name : command.unset) out += "  unset " + name + '\n';
  return out + "  exec \"$@\"\n)\n";
}

/// The words are expanded here, and quoted again for the shell there.
std::string remote_subshell(const Command& command, const Plan& plan,
                            const system::Bindings& bindings) {
  std::string out = "(\n  set -- env -C " + in_shell(command.cwd, bindings);
  for (const std::string& name : command.unset) out += " -u " + name;
  for (const auto& [name, value] : command.env)
    out += fmt::format(" {}={}", name, in_shell(value, bindings));
  for (const Word& word : command.argv) out += ' ' + in_shell(word, bindings);
  out += R"sh(
  for word; do printf "'%s' " "$(printf %s "$word" | sed "s/'/'\\\\''/g")"; done |
   )sh";
  for (const std::string& word : ssh::client(plan.ssh_config, ssh::kDefaultTimeout))
    out += ' ' + shell_quote(word);
  return out + fmt::format(" -- {} sh\n)\n", shell_quote(command.host));
}

}  // namespace

std::string command_script(const Plan& planned, const store::RunDirectory& directory,
                           const system::Bindings& bindings) {
  const Plan plan = ssh::spelt_out(
      detail::decode<Plan>(system::with_credentials_stored(detail::encode(planned))));
  std::string script = "#!/bin/sh\n# Does this run again, without supervision.\nset -e\n" +
                       directories(plan, directory);
  for (const Command& command : plan.commands) {
    script += command.host.empty() ? subshell(command, bindings)
                                   : remote_subshell(command, plan, bindings);
  }
  return script;
}

}  // namespace runbench::launch
