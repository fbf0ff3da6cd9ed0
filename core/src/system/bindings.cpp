#include "system/bindings.hpp"

#include <algorithm>

#include "system/credential_store.hpp"
#include "system/secrets.hpp"

namespace runbench::system {
namespace {

std::string resolve_part(const Word::Part& part, const Bindings& bindings) {
  const Environment& env = *bindings.environment;
  switch (part.kind) {
    case Word::Kind::text: check_has_credentials(part.text); return part.text;
    case Word::Kind::run_dir: return bindings.run_dir;
    case Word::Kind::result_dir: return bindings.result_dir;
    case Word::Kind::port: return bindings.port;
    case Word::Kind::devices: return bindings.devices;
    case Word::Kind::node_rank: return bindings.node_rank;
    case Word::Kind::master_addr: return bindings.master_addr;
    case Word::Kind::fact:
      return bindings.facts.contains(part.text) ? bindings.facts.at(part.text) : "";
    case Word::Kind::path_tail:
      return env.contains(part.text) && !env.at(part.text).empty() ? ':' + env.at(part.text) : "";
    case Word::Kind::variable:
      if (env.contains(part.text)) return env.at(part.text);
      break;
  }
  throw Error("the suite needs the variable " + part.text + ", which is not set",
              is_secret_name(part.text)
                  ? "export it; runbench does not store the values of secret variables"
                  : "export it, or write $$ for a dollar sign");
}

}  // namespace

std::string resolve(const Word& word, const Bindings& bindings) {
  std::string text;
  for (const Word::Part& part : word.parts()) text += resolve_part(part, bindings);
  return text;
}

std::vector<std::string> resolve(const std::vector<Word>& words, const Bindings& bindings) {
  std::vector<std::string> texts;
  for (const Word& word : words) texts.push_back(resolve(word, bindings));
  return texts;
}

Environment environment_of(const Command& command, const Bindings& bindings) {
  Environment env = *bindings.environment;
  for (const std::string& name : command.unset) env.erase(name);
  for (const auto& [name, value] : command.env) env[name] = resolve(value, bindings);
  env["PWD"] = resolve(command.cwd, bindings);
  return env;
}

bool refers_to(const Plan& plan, Word::Kind kind) {
  bool found = false;
  for_each_word(plan, [&](const Word& word) {
    found |= std::ranges::count(word.parts(), kind, &Word::Part::kind) > 0;
  });
  return found;
}

}  // namespace runbench::system
