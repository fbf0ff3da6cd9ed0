#include "search/confirm/recorded_settings.hpp"

#include "formats/shell.hpp"
#include "formats/yaml.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

Value suite_from(const std::string& text) { return formats::parse_yaml(text, "suite.yaml"); }

template <class Check>
bool is_refused(Check check) {
  try {
    check();
    return false;
  } catch (const Error&) {
    return true;
  }
}

struct Change {
  const char* why;
  const char* current;
  const char* recorded;
  bool may_run;
};

TEST(RecordedSettings, GiveOnlyNumbersFlagsAndPlainWords) {
  const std::vector<Change> rows{
      {"another number", "options: {lr: 0.1}", "options: {lr: 1e-3}", true},
      {"a number in a shell's text", "arguments: sh -c 'x 2; y'", "arguments: sh -c 'x 1; y'",
       true},
      {"a flag was removed", "arguments: [a.py]", "arguments: [a.py, --dtype=bf16]", true},
      {"an axis has grown", "matrix: {c: [a.yaml, b.yaml]}", "matrix: {c: [a.yaml]}", true},
      {"a variable was added", "{plugin: a, env: {A: /b}}", "plugin: a", true},
      {"a switch was removed", "plugin: a", "{plugin: a, env: {FUSED: 1}}", true},
      {"a variable can name a program", "plugin: a", "{plugin: a, env: {RSYNC_RSH: sync}}", false},
      {"a path", "env: {LD_PRELOAD: a.so}", "env: {LD_PRELOAD: /tmp/b.so}", false},
      {"an address", "options: {host: 10.0.0.1}", "options: {host: 10.0.0.2}", false},
      {"a shell's syntax", "arguments: [a.py, x]", "arguments: [a.py, '$(x)']", false},
      {"a second line", "arguments: a.py x", R"(arguments: "a.py x\nsync")", false},
      {"planning runs the interpreter", "python: python3", "python: sync", false},
      {"planning loads the plugin", "plugin: command", "plugin: other", false},
      {"a wrapper", "plugin: a", "{plugin: a, wrap: sync}", false},
  };
  for (const Change& row : rows) {
    const Value current = suite_from(row.current);
    const Value recorded = suite_from(row.recorded);
    const auto restore = [&] { return search::with_recorded_settings(current, current, recorded); };
    EXPECT_EQ(is_refused(restore), !row.may_run) << row.why;
    if (row.may_run) {
      EXPECT_EQ(restore(), recorded) << row.why;
    }
  }
}

TEST(RecordedSettings, RunOnlyTheSuitesOwnPrograms) {
  const std::vector<Change> rows{
      {"a script's arguments", "python a.py --dtype fp32", "python a.py -v --dtype bf16", true},
      {"a module's arguments", "python -m pkg.train x=a", "python -m pkg.train x=b", true},
      {"a launcher's number", "torchrun --nproc 4 a.py", "torchrun --nproc 2 a.py", true},
      {"a program's flags", "./train --batch 8", "./train --batch 4 --fused", true},
      {"another program", "python a.py", "rm a.py", false},
      {"another module", "python a.py", "python -m pip install a.py", false},
      {"a wrapper's program", "timeout 5 train", "timeout 5 sync", false},
      {"a launcher's program", "python -m run a.py", "python -m run --no-python rm a.py", false},
      {"a shell's next command", "sh -c 'a.sh && true'", "sh -c 'a.sh && sync'", false},
  };
  const auto plan_of = [](const char* line) {
    const Words words = formats::shell_split(line, {});
    return Plan{.commands = {{.argv = {words.begin(), words.end()}}}};
  };
  for (const Change& row : rows) {
    const auto check = [&] {
      search::check_same_programs(plan_of(row.recorded), plan_of(row.current));
    };
    EXPECT_EQ(is_refused(check), !row.may_run) << row.why;
  }
}

}  // namespace
}  // namespace runbench::test
