// The lines here are model-written, in Megatron's formats.
#include "plugins/megatron_log.hpp"

namespace runbench::test {
namespace {

using MindspeedValidation = Workspace;

std::string validation(const std::string& place, const std::string& loss) {
  return fmt::format(" validation loss at {} | lm loss value: {} | lm loss PPL: 1.0E+02 | \n",
                     place, loss);
}

TEST_F(MindspeedValidation, IsTheLastLossOnTheValidationSet) {
  const std::string trained =
      megatron_log(formats::parse_json(R"({"lm loss": [9, 8], "time info": [5, 5]})", "series"));
  const std::string periodic = validation("iteration 2", "7.5E+00");
  const std::string final = validation("iteration 2 on validation set", "7.25E+00");
  const std::string test = validation("iteration 2 on test set", "6.0E+00");
  struct Row {
    std::string why, ending;
    Value wanted;
  };
  const std::vector<Row> rows{
      {"a periodic validation", periodic, 7.5},
      {"only the final one", final, 7.25},
      {"the final one follows a periodic one, and the test set follows it", periodic + final + test,
       7.25},
      {"only the test set", test, {}},
      {"the older wording",
       periodic + validation("the end of training for val data", "7.0E+00") +
           validation("the end of training for test data", "6.0E+00"),
       7},
  };
  for (const Row& row : rows) {
    const Value run = parse_log(trained + row.ending);
    EXPECT_EQ(figure(run, "validation_loss"), row.wanted) << row.why;
    EXPECT_EQ(figure(run, "loss"), 8) << row.why;
    EXPECT_EQ(run["steps"], 2) << row.why;
    EXPECT_EQ(ending(run), "ok") << row.why;
  }
}

}  // namespace
}  // namespace runbench::test
