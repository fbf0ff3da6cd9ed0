// Checks the table of suite keys, and that schemas/suite.schema.json agrees with it.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "formats/yaml.hpp"
#include "suite/keys.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

using SuiteKeys = Workspace;

/// Returns the schema's properties for the keys under `parent`, one line for each.
std::string schema_properties(std::string_view parent) {
  Words lines;
  for (const suite::Key& key : suite::keys()) {
    if (key.parent() != parent) continue;
    const std::string children = schema_properties(key.name);
    const std::string type =
        children.empty() ? fmt::format(R"("$ref": "#/definitions/{}")", key.field.syntax.schema)
                         : R"("type": "object", "additionalProperties": false, "properties": {)"
                           "\n" +
                               children + "\n    }";
    lines.push_back(fmt::format(R"({}"{}": {{"description": "{}", {}}})",
                                parent.empty() ? "    " : "      ", key.leaf(), key.help, type));
  }
  return formats::join(lines, ",\n");
}

suite::Config config_of(const std::string& yaml) {
  return suite::read_config(formats::parse_yaml(yaml, "/project/s.yaml"));
}

TEST_F(SuiteKeys, TheSchemaListsTheKeysOfTheTable) {
  const fs::path file = source_path("schemas/suite.schema.json");
  const std::string stored = formats::read_text(file);
  const std::string opening = "\n  \"properties\": {\n";
  const std::size_t start = stored.find(opening) + opening.size();
  const std::string generated =
      stored.substr(0, start) + schema_properties("") + stored.substr(stored.find("\n  },", start));
  if (std::getenv("RUNBENCH_UPDATE_SNAPSHOTS") != nullptr)
    formats::write_atomically(file, generated);
  EXPECT_EQ(formats::read_text(file), generated) << "RUNBENCH_UPDATE_SNAPSHOTS=1 rewrites the file";
}

TEST_F(SuiteKeys, TheSchemaAndThePlannerAgreeOnEveryType) {
  struct Row {
    std::string key;
    std::string good;
    std::string bad;
  };
  const std::vector<Row> rows{
      {"fail_fast", "true", "sometimes"},
      {"retries", "0", "-1"},
      {"repeat", "100000", "100001"},
      {"max_steps", "1", "0"},
      {"slurm.jobs", "1", "0"},
      {"slurm.partition", "gpu", "[a, b]"},
      {"timeout", "1h30m", "0"},
      {"margin", "2%", "exact"},  // Only a gate can be exact.
      {"gates", "{wall_time: exact}", "{wall_time: {margn: 2%}}"},
      {"out", "results", "''"},
      {"executor", "local", "pbs"},
      {"ignore", "[a]", "{a: 1}"},
      {"matrix", "{a: {one: 1}}", "{a: []}"},
      {"zip", "[[a]]", "a"},
      {"only", "{a: 1}", "[a]"},
      {"exclude", "[{a: 2}]", "[a]"},
      {"env", "{A: null}", "{A: [1]}"},
      {"setup", "[[echo, hello]]", "{echo: hello}"},
      {"wrap", "nice -n 5", "[[nice]]"},
      {"options", "{command: [echo]}", "[command]"},
  };
  std::set<std::string_view> covered;
  for (const Row& row : rows) {
    const suite::Key& key = *suite::find_key(row.key);
    covered.insert(key.field.syntax.schema);
    for (const bool is_good : {true, false}) {
      Words lines{"plugin: command", "options: {command: [echo]}", "matrix: {a: [1, 2]}"};
      std::erase_if(lines, [&](const std::string& line) { return line.starts_with(row.key); });
      const std::string entry = fmt::format("{}: {}", key.leaf(), is_good ? row.good : row.bad);
      lines.push_back(key.parent().empty() ? entry
                                           : fmt::format("{}: {{{}}}", key.parent(), entry));
      const std::string text = formats::join(lines, "\n");
      write("s.yaml", text);

      const Finished planned = runbench({"plan", "s.yaml"});
      EXPECT_EQ(static_cast<bool>(fits_schema("suite", text)), is_good) << entry;
      EXPECT_EQ(planned.code, is_good ? 0 : 2) << entry << '\n' << planned.err;
      if (is_good) continue;
      EXPECT_THAT(planned.err, HasSubstr(fmt::format("s.yaml:{}", lines.size()))) << entry;
    }
  }
  for (const suite::Key& key : suite::keys())
    EXPECT_THAT(covered, Contains(key.field.syntax.schema))
        << "add a row for the type of " << key.name;
}

TEST_F(SuiteKeys, EachKeyHasItsOwnNameAndAFlagThatSetsIt) {
  for (const suite::Key& key : suite::keys()) {
    EXPECT_EQ(suite::find_key(key.name), &key) << key.name;
    if (key.flag.empty()) continue;
    Value overrides;
    add_suite_flag(overrides, formats::split(key.flag.substr(2), " ").front(), "a=1", {});
    EXPECT_FALSE(key.value_in(overrides).is_null()) << key.flag;
  }
}

TEST_F(SuiteKeys, ValuesArriveTypedAndKnowWhereTheyWereWritten) {
  const suite::Config config =
      config_of("stall: 2m\nbaseline: ../base\npython: python3\ngates: {loss: off}\npack: yes\n");
  EXPECT_EQ(config.policy.stall, 120);
  EXPECT_EQ(config.policy.startup, 600);
  EXPECT_EQ(config.judging.baseline, "/base");
  EXPECT_EQ(config.python, "python3");
  EXPECT_TRUE(config.judging.gates.at(0).is_off);
  EXPECT_TRUE(config.policy.pack);
  EXPECT_EQ(config.where(&suite::Policy::pack).text(), "/project/s.yaml:5");
  EXPECT_EQ(config.where(&suite::Policy::timeout).text(), "");
}

TEST_F(SuiteKeys, ResumeChangesOnlyKeysThatNoPlanDependsOn) {
  const Value timeout = Value::Map{{"timeout", "1m"}};
  suite::check_resumable(timeout);
  const suite::Policy policy =
      suite::resumed_config(config_of("timeout: 1h\nrepeat: 3"), timeout).policy;
  EXPECT_EQ(policy.timeout, 60);
  EXPECT_EQ(policy.repeat, 3);
  for (const char* key : {"repeat", "env", "executor", "baseline"})
    EXPECT_THROW(suite::check_resumable(Value::Map{{key, "1"}}), Error) << key;
}

}  // namespace
}  // namespace runbench::test
