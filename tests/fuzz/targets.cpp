#include "fuzz/targets.hpp"

#include <filesystem>
#include <map>
#include <stdexcept>

#include "formats/unicode.hpp"
#include "fuzz/sandbox.hpp"
#include "loader/contract.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::fuzz {
namespace {

Target target_named(const std::string& name) {
  // Names that share a function differ in their seeds, which lead it to other parsers.
  const std::map<std::string, Target> targets{{"documents", fuzz_documents},
                                              {"text", fuzz_text},
                                              {"tools", fuzz_tools},
                                              {"log_bytes", fuzz_log_bytes},
                                              {"description", fuzz_description},
                                              {"suite", fuzz_suite},
                                              {"launchers", fuzz_suite},
                                              {"results", fuzz_results},
                                              {"references", fuzz_results},
                                              {"probe_folder", fuzz_probe_folder},
                                              {"trace", fuzz_trace},
                                              {"tracker_file", fuzz_tracker_file},
                                              {"tracker_folders", fuzz_results},
                                              {"tensorboard", fuzz_tensorboard},
                                              {"wandb", fuzz_wandb}};
  if (targets.contains(name)) return targets.at(name);
  if (name.ends_with("_log")) return log_target(name.substr(0, name.rfind('_')));
  throw std::invalid_argument("there is no target '" + name + "'");
}

}  // namespace

Trial prepare(const std::string& name) {
  enter_sandbox();
  return [target = target_named(name)](std::string_view input) -> std::optional<std::string> {
    try {
      target(input);
      return std::nullopt;
    } catch (const Error& error) {
      require_refusal(error);
      return error.what();
    } catch (const std::filesystem::filesystem_error& error) {
      return error.what();  // The system's own refusal, as of a name that is too long.
    }
  };
}

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(std::string("it does not hold that ") + property);
}

void require_same(const std::string& one, const std::string& other, const char* property) {
  if (one == other) return;
  throw std::logic_error(std::string("it does not hold that ") + property + ":\n" +
                         formats::printable(one) + '\n' + formats::printable(other));
}

void require_refusal(const Error& error) {
  const std::string message = error.what();
  require(!message.empty(), "a refusal has a message");
  if (loader::is_plugin_fault(error) && !scan::contains(message, "filesystem error: "))
    throw std::logic_error(message);
}

}  // namespace runbench::fuzz
