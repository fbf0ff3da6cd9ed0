#pragma once

#include "cli/repositories.hpp"

namespace runbench::test {

/// Real virtual environments, into which the tests write what an installer would.
class PythonEnvironments : public Repositories {
 protected:
  /// Returns its site-packages directory.
  fs::path make_environment(const std::string& name) {
    EXPECT_EQ(execute({test_python(), "-m", "venv", "--without-pip", name}).code, 0);
    return fs::directory_iterator(path(name) / "lib")->path() / "site-packages";
  }

  void activate(const std::string& name) {
    env["PATH"] = (path(name) / "bin").string() + ':' + env["PATH"];
  }

  /// Runs shell text that must succeed.
  void shell(const std::string& text) {
    const Finished finished = execute({"sh", "-ec", text});
    EXPECT_EQ(finished.code, 0) << text << '\n' << finished.err;
  }

  static Words measuring() { return {"--plugin", "command", "--metric", "throughput=tps: (\\S+)"}; }

  static Value throughput(const Value& results) {
    return results["cases"].list().at(0)["metrics"]["throughput"];
  }
};

/// Names each row of a table after its `name`.
inline constexpr auto kRowName = [](const auto& row) { return std::string(row.param.name); };

}  // namespace runbench::test
