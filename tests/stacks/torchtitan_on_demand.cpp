// Each torchtitan release from PyPI must make of a planned command what the user asked for.
#include <algorithm>

#include "formats/text.hpp"
#include "stacks/stack.hpp"

namespace runbench::test {
namespace {

struct Request {
  std::string release;
  std::string recipe;

  friend std::ostream& operator<<(std::ostream& out, const Request& request) {
    return out << request.release << '-' << request.recipe;
  }
};

class TorchtitanStack : public Workspace {
 protected:
  static fs::path python(const Request& request) {
    return stack_python("torchtitan-" + request.release);
  }

  static Words plan(const Request& request) {
    return Words{"plan", "--plugin=torchtitan", "--steps=37", "--batch-size=3"} +
           Words{"--python", python(request), "--recipe", request.recipe};
  }

  /// Sets up what a launch would, then hands the trainer's arguments to the probe.
  Finished probe(const Request& request, const Value& planned) {
    const auto resolved = [&](const Value& word) {
      return formats::replaced(formats::replaced(word.text(), ":${PYTHONPATH}", ""), "<run_dir>",
                               path("run").string());
    };
    for (const Value& file : planned["files"].list())
      write(fs::path("run") / file["name"].text(), file["text"].text());
    const Value& command = planned["commands"].list().at(0);
    for (const auto& [name, value] : command["env"].map()) env[name] = resolved(value);

    Words argv{python(request), source_path("tests/stacks/torchtitan_probe.py"), "report.json"};
    const Value::List& launch = command["argv"].list();
    const auto trainer = std::ranges::find(launch, Value("torchtitan.train"));
    if (trainer == launch.end()) throw Error("the plan does not start torchtitan.train");
    std::transform(trainer + 1, launch.end(), std::back_inserter(argv), resolved);
    return execute(argv);
  }
};

class Offered : public TorchtitanStack, public ::testing::WithParamInterface<Request> {};

TEST_P(Offered, YieldsWhatWasAskedFor) {
  const Finished finished = probe(GetParam(), json_of(plan(GetParam()))["cases"].list().at(0));
  ASSERT_EQ(finished.code, 0) << finished.out << finished.err;
  const Value report = read_json("report.json");
  EXPECT_EQ(report["steps"].number(), 37);
  EXPECT_EQ(report["batch_size"].number(), 3);
  EXPECT_EQ(report["length"].number(), 8192);
  EXPECT_EQ(report["recipe"].text(), GetParam().recipe);
  EXPECT_EQ(report["output_recipe"].text(), "bf16");

  // The parser must know the release's own announcement of the recipe.
  const std::string steps =
      "step: 10  loss: 7.0  memory: 9.00GiB(9%)  tps: 50\nTraining completed\n";
  const Value run =
      parse_log(finished.out + steps, {"--plugin", "torchtitan", "--recipe", GetParam().recipe});
  EXPECT_EQ(run["status"], "ok") << finished.out;
}

INSTANTIATE_TEST_SUITE_P(Torchtitan, Offered,
                         ::testing::ValuesIn(std::vector<Request>{
                             {"0.1.0", "bf16"},
                             {"0.1.0", "tensorwise"},
                             {"0.1.0", "rowwise"},
                             {"0.1.0", "rowwise_with_gw_hp"},
                             {"0.1.0", "mxfp8"},
                             {"0.2.2", "bf16"},
                             {"0.2.2", "tensorwise"},
                             {"0.2.2", "rowwise"},
                             {"0.2.2", "rowwise_with_gw_hp"},
                             {"0.2.2", "mxfp8"},
                             {"0.2.2", "mxfp8_cublas_rceil"},
                             {"0.3.0", "bf16"},
                             {"0.3.0", "rowwise"},
                             {"0.3.0", "rowwise_with_gw_hp"},
                             {"0.3.0", "mxfp8"},
                             {"0.3.0", "nvfp4"},
                             {"0.4.0", "bf16"},
                             {"0.4.0", "mxfp8"},
                             {"0.4.0", "nvfp4"},
                         }));

TEST_F(TorchtitanStack, RefusesTheRecipesThatAReleaseLacks) {
  for (const Request& request : std::vector<Request>{{"0.1.0", "mxfp8_cublas_rceil"},
                                                     {"0.2.2", "nvfp4"},
                                                     {"0.3.0", "tensorwise"},
                                                     {"0.3.0", "mxfp8_cublas"},
                                                     {"0.4.0", "tensorwise"},
                                                     {"0.4.0", "rowwise"},
                                                     {"0.4.0", "rowwise_with_gw_hp"}}) {
    EXPECT_THAT(refusal(plan(request)), HasSubstr("recipe '" + request.recipe + "'")) << request;
  }
}

}  // namespace
}  // namespace runbench::test
