#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/detail/codec.hpp"
#include "runbench/plugin/plan.hpp"
#include "runbench/plugin/value.hpp"

namespace runbench {

/// One point of the matrix.
struct Case {
  Value params;   ///< The identity of the case: a map of scalars with no machine-specific paths.
  Value options;  ///< Every option that has a value, checked against its description.
};

/// What the core knows about the machine, and the services that it offers during one call.
struct Context {
  int devices = 0;            ///< The size of the device pool; 8 is assumed where none is known.
  std::string python;         ///< The user's interpreter: `--python`, or else a name on PATH.
  bool python_given = false;  ///< Whether the user chose it.
  int nodes = 1;              ///< The nodes of the case's Slurm job. It is set only for `plan`.
  std::string ssh_config;     ///< The file that ssh is to read, if the user named one.

  /// Returns the directory of a package that `python` can import, without importing it.
  std::function<std::optional<std::string>(const std::string& name)> find_python_package;
  /// Shows a warning to the user. A repeated message is shown once.
  std::function<void(const std::string& message)> warn;
};

/// Decides what to run. It may read the user's files, but starts nothing and writes nothing.
/// Throw `Error` to refuse a suite before anything starts. The hooks are called in the order
/// below, by one thread at a time, and one instance may serve many suites.
class Launcher {
 public:
  virtual ~Launcher() = default;

  /// Returns suite keys that apply where the user gave none, such as `{options: {gpus: [1, 8]}}` or
  /// `{fail_fast: true, out: "results"}`. `options` holds what is known so far, with a list for a
  /// swept axis.
  virtual Value defaults(const Value& /*options*/, const Context& /*context*/) { return {}; }

  /// Turns the matrix into the cases to run, in order. Override it to find cases in the user's
  /// files. `exclude` and `--only` apply to the result.
  virtual std::vector<Case> expand(const std::vector<Case>& matrix, const Context& /*context*/) {
    return matrix;
  }

  /// Returns the commands and files that are needed once, before the first selected case.
  virtual Plan setup(const std::vector<Case>& /*cases*/, const Context& /*context*/) { return {}; }

  virtual Plan plan(const Case& point, const Context& context) = 0;

  /// Returns how `runbench parse` reads a saved log. Options that the user did not give are absent.
  virtual Reading reading(const Value& /*options*/) { return {}; }
};

/// Returns the words of an `arguments` option.
inline std::vector<Word> words(const Value& arguments) {
  return detail::decode<std::vector<Word>>(arguments);
}

}  // namespace runbench
