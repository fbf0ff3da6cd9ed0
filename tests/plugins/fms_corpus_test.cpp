// Real files, and what upstream's own code made of them.
#include <algorithm>

#include "formats/csv.hpp"
#include "formats/files.hpp"
#include "formats/json.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "plugins/fms_checkout.hpp"

namespace runbench::test {
namespace {

class FmsCorpus : public FmsCheckout {
 protected:
  void SetUp() override {
    if (!fs::exists(corpus)) GTEST_SKIP() << corpus << " is absent";
  }

  static std::string joined(const Value& items) {
    return formats::join(texts(formats::as_list(items)), ",");
  }

  Words plan_of(const Value& inputs) const {
    return {"plan",
            "--plugin=fms",
            "--root",
            corpus / "checkout",
            joined(inputs["num_gpus"]),
            joined(inputs["effective_batch_sizes"]),
            "",
            inputs["scenarios"].text(),
            joined(inputs["filter"])};
  }

  /// Upstream's argv, with the port and the output paths as a plan shows them.
  static Words as_planned(const Value& experiment) {
    Words argv = texts(experiment["argv"]);
    for (std::string& word : argv) {
      word = formats::replaced(word, "benchmark_outputs/" + experiment["tag"].text(), "<run_dir>");
      word = formats::replaced(word, "benchmark_outputs", "<result_dir>");
      word = formats::replaced(word, "port=29511", "port=<port>");
    }
    return argv;
  }

  static Value::List rows_in(const std::string& text) {
    const auto is_header = [](const Words& names) {
      return std::ranges::count(names, "num_gpus") > 0;
    };
    return formats::parse_csv(text, "table", is_header).rows;
  }

  /// Upstream writes 0 for a blank, and pandas may misread the last digit of a number.
  static void expect_same_outlier(const Value& row, const Value& want) {
    for (const auto& [key, cell] : want.map()) {
      if (const double number = cell.if_number().value_or(0); number != 0) {
        EXPECT_DOUBLE_EQ(row[key].number(), number) << key;
      } else {
        EXPECT_EQ(row[key], cell.is_number() ? Value() : cell) << key;
      }
    }
  }

  const fs::path corpus = corpus_path("fms");
};

TEST_F(FmsCorpus, ExpandsAsUpstreamDoes) {
  write("bin/python", "#!/bin/sh\nexec python3 \"$@\"\n");
  const char* variable = "ACCELERATION_FRAMEWORK_CONFIG_FILE";
  for (const std::string name :
       {"seed-defaults", "filter-none", "orca-none", "moe-none", "moe-mixtral-slow"}) {
    const Value want = formats::read_json(corpus / "expansion" / (name + ".expected.json"));
    const Value cases = json_of(plan_of(want["inputs"]))["cases"];
    ASSERT_EQ(cases.list().size(), want["experiments"].list().size()) << name;
    for (std::size_t i = 0; i < cases.list().size(); ++i) {
      const Value& planned = cases.list()[i];
      const Value& command = planned["commands"].list().at(0);
      const Value& experiment = want["experiments"].list()[i];
      SCOPED_TRACE(name + " " + experiment["tag"].text());
      ASSERT_EQ(texts(command["argv"]), as_planned(experiment));
      EXPECT_EQ(planned["params"]["scenario"], experiment["scenario"]);
      EXPECT_EQ(planned["devices"], experiment["num_gpus"]);
      EXPECT_EQ(
          formats::replaced(joined(command["env"][variable]), command["cwd"].text(), "/checkout"),
          joined(experiment["env"][variable]));
    }
  }
}

TEST_F(FmsCorpus, RefusesTheEdgeCases) {
  const Value want = formats::read_json(corpus / "expansion/typed-edge.expected.json");
  EXPECT_THAT(refusal(plan_of(want["inputs"])), HasSubstr("'not-in-contents'"));
}

TEST_F(FmsCorpus, EveryLogGivesItsExpectedValues) {
  int logs = 0;
  for (const fs::path& file : fs::recursive_directory_iterator(corpus)) {
    const fs::path log = formats::replaced(file, ".expected.json", "");
    if (log == file || !fs::exists(log) || fs::is_empty(log)) continue;
    SCOPED_TRACE(log);
    ++logs;
    const Value want = formats::read_json(file);
    const Value run = parse_log(formats::read_text(log), {"--plugin=fms"});
    EXPECT_EQ(run["steps"], want["steps"]);
    for (const auto& [name, value] : want["metrics"].map())
      EXPECT_TRUE(formats::same_scalar(run["metrics"][name]["value"], value)) << name;
    EXPECT_EQ(run["failure"]["kind"] == "diverged", want["nonfinite"].boolean());
    if (log.filename() == "stderr" && !want["error"].is_null()) {
      EXPECT_THAT(run["failure"]["message"].text(), HasSubstr(want["error"].text()));
    }
  }
  EXPECT_GE(logs, 29);
}

TEST_F(FmsCorpus, SeesTheFailuresThatUpstreamCallsComplete) {
  const Value cases = json_of({"parse", corpus / "results-cpu"}, 3)["cases"];
  Words outcomes;
  for (const Value& result : cases.list())
    outcomes.push_back(result["status"].text() +
                       joined(run_of(result)["failure"]["kind"]).insert(0, " "));
  EXPECT_THAT(outcomes, ElementsAre("ok ", "ok ", "ok ", "failed exit", "failed exit",
                                    "failed exit", "failed diverged", "failed diverged"));
}

TEST_F(FmsCorpus, WritesUpstreamsCellsWithItsMemoryFormulas) {
  const fs::path directory = corpus / "typed-results-gpu";
  const Value::List want = rows_in(formats::read_text(directory / "benchmarks.csv"));
  const Value::List rows = rows_in(runbench({"parse", "--format=fms-benchmarks", directory}).out);
  ASSERT_EQ(rows.size(), want.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    EXPECT_EQ(formats::keys_of(rows[i]), formats::keys_of(want[i]));
    for (const auto& [name, cell] : want[i].map())
      EXPECT_TRUE(formats::same_scalar(rows[i][name], cell)) << name << " in row " << i;
  }
}

TEST_F(FmsCorpus, FindsAndClassesEveryOutlierThatUpstreamFound) {
  const fs::path directory = corpus / "compare";
  for (const std::string name :
       {"oct2024-to-nov2024", "nov2024-to-feb2025", "moe-feb2025-to-jun2025"}) {
    SCOPED_TRACE(name);
    const Value want = formats::read_json(directory / (name + ".expected.json"));
    const Value comparison =
        runbench({"compare", "--plugin=fms", "--format=json", "--out", name, "--indices",
                  joined(want["indices"]), "--plot_columns", joined(want["metrics"]),
                  directory / want["reference"].text(), directory / want["new"].text()})
            .json();
    const Value::List rows = rows_in(read(name + "/outliers.csv"));
    ASSERT_EQ(rows.size(), want["outliers"].list().size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Value& outlier = want["outliers"].list()[i];
      expect_same_outlier(rows[i], outlier);
      const auto compared = std::ranges::find_if(comparison["cases"].list(), [&](const Value& one) {
        return std::ranges::all_of(one["params"].map(), [&](const Value::Member& key) {
          return formats::same_scalar(key.second, outlier[key.first]);
        });
      });
      ASSERT_NE(compared, comparison["cases"].list().end());
      const std::string& metric = outlier["metric"].text();
      const double base = outlier["reference"].number();
      const double candidate = outlier["new"].number();
      if (base == 0 || candidate == 0) {
        EXPECT_EQ((*compared)["verdict"], base == 0 ? "recovered" : "newly_failed");
      } else {
        const bool improved = (candidate > base) == metric.ends_with("per_second");
        EXPECT_EQ((*compared)["metrics"][metric]["verdict"], improved ? "better" : "worse");
      }
    }
  }
}

}  // namespace
}  // namespace runbench::test
