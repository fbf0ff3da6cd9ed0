// Baselines and --rules, through `compare`. The baselines written here are model-written.
#include "formats/text.hpp"
#include "plugins/megatron_log.hpp"

namespace runbench::test {
namespace {

constexpr const char* kBaseline = R"({
  "lm loss": [10.58743, 9.799521, 9.73269, 8.857932, 8.719131, 8.705356, 8.667062],
  "grad norm": [14.132, 13.629, 9.943, 8.918, 7.989, 6.72, 5.259],
  "time info": [9000.0, 100.0, 100.0, 100.0, 100.0, 100.0, 100.0],
  "throughput": [1.0, 50.0, 50.0, 50.0, 50.0, 50.0, 50.0],
  "memo info": [{"rank": 0, "allocated memory": 1000.0, "max allocated memory": 2000.0},
                {"rank": 4, "allocated memory": 100.0, "max allocated memory": 200.0}]
})";

using Edits = Variables;

std::string edited(std::string text, const Edits& edits) {
  for (const auto& [from, to] : edits) {
    EXPECT_THAT(text, HasSubstr(from));
    text = formats::replaced(text, from, to);
  }
  return text;
}

std::string log_with(const Edits& edits, bool is_precise = false) {
  return megatron_log(formats::parse_json(edited(kBaseline, edits), "series"), is_precise);
}

class MindspeedRules : public Workspace {
 protected:
  Finished compare(const std::string& base, const std::string& log, const Words& flags = {}) {
    write("base.json", base);
    write("new.log", log);
    return runbench(
        Words{"compare", "--plugin=mindspeed", "--format=json", "base.json", "new.log"} + flags);
  }

  static Value checks(const Finished& finished) {
    return finished.json()["cases"].list().at(0)["metrics"];
  }

  static Words failing(const Finished& finished) {
    const Value all = checks(finished);
    Words names;
    for (const auto& [name, check] : all.map()) {
      if (check["verdict"] == "worse") names.push_back(name);
    }
    return names;
  }
};

TEST_F(MindspeedRules, AllowForTheRoundingOfASmallNorm) {
  const auto code = [&](const std::string& norm, const char* rules) {
    const Value series = formats::parse_json(
        R"({"lm loss": [2.5, 2.5], "grad norm": [0.0002, )" + norm + "]}", "series");
    return compare(R"({"lm loss": [2.5, 2.5], "grad norm": [0.0, 0.003]})",
                   megatron_log(series, true), {"--rules", rules})
        .code;
  };
  for (const char* rules : {"st", "exact"}) {
    EXPECT_EQ(code("0.0034", rules), 0) << rules;
    EXPECT_EQ(code("0.0036", rules), 1) << rules;
  }
}

TEST_F(MindspeedRules, SayWhenThereAreTooFewRecordsToTime) {
  const std::string brief = R"({"lm loss": [2.5, 2.5], "time info": [100.0, 100.0]})";
  const Finished finished = compare(brief, megatron_log(formats::parse_json(brief, "series")));
  EXPECT_EQ(checks(finished)["step_time"]["verdict"], "unchecked");
  EXPECT_THAT(texts(finished.json()["warnings"]),
              Contains(HasSubstr("'step_time' was not checked")));
}

TEST_F(MindspeedRules, ReportEveryFailingCheck) {
  const Edits slower{{"100.0, 100.0]", "106.0, 106.0]"}};
  const Edits fewer_flops{{"50.0, 50.0]", "47.0, 47.0]"}};
  const Edits no_times{{"[9000.0, 100.0, 100.0, 100.0, 100.0, 100.0, 100.0]", "[]"}};
  const Edits drifts{{"9.799521", "9.5"}, {"8.918", "9.9"}, {"100.0, 100.0]", "106.0, 106.0]"}};
  const auto with_margin = [](const std::string& member) {
    return Edits{{R"("lm loss")", member + R"(, "lm loss")"}};
  };
  struct Row {
    std::string why, rules;
    Edits base, run;
    Words wanted;
  };
  const std::vector<Row> rows{
      {"the same", "st", {}, {}, {}},
      {"within 2%", "st", {}, {{"9.799521", "9.99"}}, {}},
      {"three at once", "st", {}, drifts, {"grad_norm", "loss", "step_time"}},
      {"only the loss counts", "mindspore", {}, drifts, {"loss"}},
      {"a slow warm-up", "st", {}, {{"9000.0", "90000.0"}}, {}},
      {"faster", "st", {}, {{"100.0, 100.0]", "50.0, 50.0]"}}, {}},
      {"throughput beside times", "st", {}, fewer_flops, {}},
      {"throughput alone", "st", no_times, fewer_flops, {"throughput"}},
      {"a series that the baseline lacks", "st", no_times, slower, {}},
      {"the smaller rank grows", "st", {}, {{": 200.0", ": 221.0"}}, {"max_allocated_memory"}},
      {"less memory", "st", {}, {{"1000.0", "500.0"}}, {}},
      {"its own wider margin", "st", with_margin(R"("time info margin": 0.08)"), slower, {}},
      {"its own tighter margin",
       "st",
       with_margin(R"("lm loss margin": 0.01)"),
       {{"9.799521", "9.99"}},
       {"loss"}},
      {"which these rules ignore",
       "mindspore",
       with_margin(R"("lm loss margin": 0.01)"),
       {{"9.799521", "9.99"}},
       {}},
      {"equal as printed", "exact", {}, slower, {}},
      {"a digit that Python dropped", "exact", {}, {{"9.73269", "9.732692"}}, {"loss"}},
      {"the norm's last digit", "exact", {}, {{"6.72", "6.721"}}, {"grad_norm"}},
  };
  for (const Row& row : rows) {
    const Finished finished =
        compare(edited(kBaseline, row.base), log_with(row.run), {"--rules", row.rules});
    EXPECT_EQ(failing(finished), row.wanted) << row.why;
    EXPECT_EQ(finished.code, row.wanted.empty() ? 0 : 1) << row.why << finished.out;
  }
}

TEST_F(MindspeedRules, ASeriesOfAnotherLengthIsNoPass) {
  EXPECT_EQ(compare(kBaseline, log_with({{", 8.667062", ""}})).code, 3);
  EXPECT_EQ(compare(kBaseline, log_with({}) + megatron_memory(6, 1, 1) + '\n').code, 3);
}

TEST_F(MindspeedRules, ApplyWhenTheBaseIsALog) {
  const std::string base = log_with({}, true);
  const std::string log = log_with({{"9.799521", "9.7995211"}}, true);
  EXPECT_EQ(compare(base, log).code, 0);
  EXPECT_THAT(failing(compare(base, log, {"--rules=exact"})), ElementsAre("loss"));
}

TEST_F(MindspeedRules, TimingsCountOnlyWithinOneMode) {
  const std::string recorded =
      edited(kBaseline, {{R"("lm loss")", R"("deterministic": true, "lm loss")"}});
  const std::string slower = log_with({{"100.0, 100.0]", "300.0, 300.0]"}});
  const std::string seeded = "[runbench hook] seeded torch\n" + slower;

  const Finished across = compare(kBaseline, seeded);
  EXPECT_EQ(across.code, 3);
  EXPECT_EQ(compare(kBaseline, seeded, {"--margin", "step_time=off"}).code, 0);
  EXPECT_EQ(checks(across)["step_time"]["verdict"], "unchecked");
  EXPECT_THAT(checks(across)["step_time"]["note"].text(), HasSubstr("--no-deterministic"));
  EXPECT_EQ(checks(compare(recorded, slower))["step_time"]["verdict"], "unchecked");
  EXPECT_THAT(failing(compare(recorded, seeded)), ElementsAre("step_time"));
  EXPECT_THAT(failing(compare(recorded, slower, {"--deterministic"})), ElementsAre("step_time"));
}

TEST_F(MindspeedRules, ALogBecomesABaselineWithAllItsDigits) {
  write("good.log", log_with({{"9.799521", "9.75"}}, true));
  const Finished written = runbench({"parse", "--format=mindspeed", "good.log"});
  EXPECT_THAT(written.out, HasSubstr("9.7500000000000000,"));
  EXPECT_THAT(column(written.json()["memo info"], "rank"), ElementsAre("0", "4"));

  const Finished same = compare(written.out, read("good.log"), {"--rules=exact"});
  EXPECT_EQ(same.code, 0);
  EXPECT_THAT(texts(same.json()["warnings"]),
              ElementsAre("1 case: 'step_time' rests on fewer than 5 steps; run more"))
      << "the log is short, but lacks no digits";
  EXPECT_EQ(compare(written.out, read("good.log")).code, 0);
}

TEST_F(MindspeedRules, AnUnusableBaselineIsRefusedWithTheReason) {
  const Variables reasons{
      {"", "the baseline is empty"},
      {"{}", "no 'lm loss' values"},
      {R"({"lm loss": [], "time info": [1]})", "no 'lm loss' values"},
      {"{\"lm loss\": [1,\n", "base.json:2"},
      {"{\n\"lm loss\": [1, NaN]}", "base.json:2: error: 'lm loss': entry 2 should be a finite"},
      {R"({"lm_loss": [1]})", "did you mean 'lm loss'?"},
      {R"({"lm loss": 1})", "expected a list"},
      {R"({"lm loss": [1], "lm loss": [2]})", "given twice"},
      {R"({"lm loss": [1], "grad_norm": [1]})", "did you mean 'grad norm'?"},
      {R"({"lm loss": [1], "lm loss margin": 2})", "'lm loss margin'"},
      {R"({"lm loss": [1], "memo info": [{"rank": 0}]})", "entry 1 lacks 'max allocated memory'"},
  };
  for (const auto& [text, reason] : reasons) {
    const Finished finished = compare(text, log_with({}));
    EXPECT_EQ(finished.code, 2) << text;
    EXPECT_THAT(finished.err, HasSubstr(reason)) << text;
  }
}

TEST_F(MindspeedRules, ADocumentThatIsNoBaselineIsNotTakenForALog) {
  write("new.log", log_with({}));
  for (const char* text : {"[1, 2]\n", "{\"loss\": [1]}\n", "hello\n"}) {
    write("base.json", text);
    EXPECT_THAT(refusal({"compare", "--plugin=mindspeed", "base.json", "new.log"}),
                HasSubstr("base.json: error: this is neither a log of plugin 'mindspeed' nor"));
  }
  write("base.json", R"({"format": 1, "kind": "baseline"})");
  EXPECT_THAT(refusal({"compare", "base.json", "new.log"}), HasSubstr("the baseline has no cases"));
}

TEST_F(MindspeedRules, EveryBaselineOfTheCorpusLoadsOrIsRefused) {
  const fs::path directory = corpus_path("mindspeed/baselines");
  if (!fs::exists(directory)) GTEST_SKIP() << "no corpus";
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    SCOPED_TRACE(entry.path());
    if (entry.file_size() == 0) {
      EXPECT_THAT(refusal({"parse", entry.path()}), HasSubstr("the baseline is empty"));
      continue;
    }
    const Value series = formats::read_json(entry.path());
    for (const char* rules : {"--rules=st", "--rules=mindspore", "--rules=exact"})
      EXPECT_EQ(compare(read(entry.path()), megatron_log(series, true), {rules}).code, 0) << rules;
  }
}

TEST_F(MindspeedRules, EveryPairOfTheCorpusGetsItsVerdict) {
  const fs::path corpus = corpus_path("mindspeed");
  if (!fs::exists(corpus)) GTEST_SKIP() << "no corpus";
  const std::map<std::string, int> unlike_upstream{
      {"ms-x10-unpatched", 1}, {"no-tput-field", 0}, {"short", 3}, {"nan-step", 3}};
  const std::map<std::string, int> under_exact{
      {"ms-same", 0}, {"ms-one-float32-ulp", 1}, {"ms-unpatched-log", 0}};
  const Variables metrics{{"fail: lm loss", "loss"},
                          {"fail: grad norm", "grad_norm"},
                          {"fail: time info", "step_time"},
                          {"fail: throughput", "throughput"},
                          {"fail: memo info", "allocated_memory"}};

  const Value verdicts = formats::read_json(corpus / "verdicts.json");
  EXPECT_THAT(verdicts["pairs"].list(), Not(IsEmpty()));
  for (const Value& pair : verdicts["pairs"].list()) {
    const std::string& id = pair["id"].text();
    SCOPED_TRACE(id);
    const std::string base = read(corpus / pair["baseline"].text());
    const std::string log = megatron_log(pair["candidate"], pair["loss format"] == ".16f");
    const bool is_st = !pair["upstream"]["st_2025_09"].is_null();
    const std::string& verdict =
        pair["upstream"][is_st ? "st_2025_09" : "mindspore_2026_08"].text();

    const Finished finished = compare(base, log, {"--rules", is_st ? "st" : "mindspore"});
    if (unlike_upstream.contains(id)) {
      EXPECT_EQ(finished.code, unlike_upstream.at(id));
    } else if (verdict == "pass") {
      EXPECT_EQ(finished.code, 0);
    } else {
      EXPECT_EQ(finished.code, 1);
      EXPECT_THAT(failing(finished), ElementsAre(HasSubstr(metrics.at(verdict))));
    }
    if (!under_exact.contains(id)) continue;
    const Finished exact = compare(base, log, {"--rules=exact"});
    EXPECT_EQ(exact.code, under_exact.at(id));
    EXPECT_EQ(exact.json()["warnings"].list().empty(), id != "ms-unpatched-log");
  }
}

}  // namespace
}  // namespace runbench::test
