#include "unit/log_reading.hpp"

namespace runbench::test {
namespace {

class ErrorPatterns : public ::testing::Test {
 protected:
  static RunResult read(const std::vector<ErrorPattern>& errors, const std::string& log) {
    loader::Catalog catalog;
    catalog.add(make_plugin<StepParser>({.name = "steps", .errors = errors}));
    measure::LogReader reader({.parsers = {{"steps"}}}, catalog, "log");
    reader.feed(log);
    reader.end_file(true);
    return measure::outcome_of_log(std::move(reader).finish());
  }
};

TEST_F(ErrorPatterns, EachRoleDecidesWhenAMessageCounts) {
  using enum ErrorPattern::Role;
  const std::vector<ErrorPattern> errors{
      {"shard is corrupt", FailureKind::usage},
      {R"(weights (\w+) are missing)", FailureKind::usage, "", fatal, R"(no \1)"},
      {"launcher gave up", FailureKind::exit, "", consequence},
      {.pattern = R"(pin_cores\()", .message = "cannot pin", .in_source_code = true},
      {"CUDA out of memory in the loader", FailureKind::usage, "", cause, "its own"},
  };
  const std::string first = "step 1 loss 3\n";
  const std::string rest = "step 2 loss 2\nstep 3 loss 1\nend\n";
  const std::string traceback = "Traceback (most recent call last):\n  File \"t.py\", line 1\n";
  struct Row {
    std::string why, log, message;
  };
  const std::vector<Row> rows{
      {"a cause at the end", first + "shard is corrupt\n", "shard is corrupt"},
      {"a cause that training outlasts", first + "shard is corrupt\n" + rest, ""},
      {"a fatal message", "weights w1 are missing\n" + first + rest, "no w1"},
      {"the same in an earlier launch", "weights w1 are missing\nstart\n" + first + rest, ""},
      {"a launcher's report", first + "launcher gave up\n", "launcher gave up"},
      {"the same after an exception", first + traceback + "KeyError: 7\nlauncher gave up\n",
       "KeyError: 7"},
      {"a message in source code",
       first + traceback + "    check('shard is corrupt')\nKeyError: 7\n", "KeyError: 7"},
      {"a pattern for source code", first + traceback + "    pin_cores()\nOSError: 22\n",
       "cannot pin"},
      {"the same text elsewhere", first + rest + "calling pin_cores()\n", ""},
      {"a line that the core knows too", first + "CUDA out of memory in the loader\n", "its own"},
  };
  for (const Row& row : rows)
    EXPECT_EQ(read(errors, row.log).failure.value_or(Failure()).message, row.message) << row.why;
}

TEST_F(ErrorPatterns, OneWithoutALongWordIsStillMatched) {
  EXPECT_EQ(read({{R"(E\d+!)"}}, "step 1 loss 3\nE42!\n").failure->message, "E42!");
}

TEST_F(ErrorPatterns, AnInvalidOneFailsTheRunAndIsNamed) {
  EXPECT_THAT(read({{"oops("}}, "step 1 loss 3\nend\n").failure->message,
              HasSubstr("'oops(' is not valid"));
  EXPECT_THAT(read({{.pattern = "no groups", .message = R"(\1)"}}, "end\n").failure->message,
              HasSubstr("the message of the error pattern 'no groups'"));
}

}  // namespace
}  // namespace runbench::test
