// --python keeps a job inside that virtual environment.
#include "cli/python_environments.hpp"

namespace runbench::test {
namespace {

using PythonOption = PythonEnvironments;

TEST_F(PythonOption, EveryWayToStartPythonStaysInTheEnvironment) {
  write(make_environment("chosen") / "speed.py", "VALUE = 100");
  write(make_environment("active") / "speed.py", "VALUE = 1");
  activate("active");
  const std::string script = "import speed\nprint('tps:', speed.VALUE)\n";
  const auto script_of = [&](const char* name) {
    return "#!" + (path(name) / "bin/python").string() + '\n' + script;
  };
  write("project/train.py", "#!" + test_python() + '\n' + script);
  write("project/train.sh", "python train.py");
  write("chosen/bin/torchrun", script_of("chosen"));
  write("active/bin/torchrun", script_of("active"));
  write("active/bin/deepspeed", script_of("active"));

  const std::vector<std::pair<std::string, Words>> rows{
      {"the placeholder", {"--", "{python}", "train.py"}},
      {"a plain name", {"--", "python", "train.py"}},
      {"a name with a version that the environment lacks", {"--", "python3.6", "train.py"}},
      {"its console script", {"--", "torchrun"}},
      {"a console script that only another environment has", {"--", "deepspeed"}},
      {"a script that names the system's interpreter", {"--", "./train.py"}},
      {"a shell script", {"--", "sh", "train.sh"}},
      {"a wrapper", {"--wrap", "nice", "--", "python", "train.py"}},
      {"a PATH of the suite's", {"--env", "PATH=/usr/bin:$PATH", "--", "sh", "train.sh"}},
      {"the set-up", {"--setup", "sh -c 'python train.py >said'", "--", "cat", "said"}},
  };
  for (const auto& [why, words] : rows) {
    const Words flags{"--python", "project/../chosen/bin/python", "--cwd", "project"};
    EXPECT_EQ(throughput(json_of(Words{"run"} + measuring() + flags + words))["value"], 100) << why;
  }
}

}  // namespace
}  // namespace runbench::test
