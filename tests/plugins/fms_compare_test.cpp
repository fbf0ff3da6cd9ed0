// Reference CSVs: reading them, and comparing them.
#include "formats/text.hpp"
#include "plugins/fms_checkout.hpp"

namespace runbench::test {
namespace {

const std::string kHeader =
    "framework_config,model_name_or_path,num_gpus,learning_rate,mem_nvidia_mem_reserved,"
    "train_loss,train_tokens_per_second\n";

class FmsCompare : public FmsCheckout {
 protected:
  Value compare(const std::string& base, const std::string& candidate, int code,
                const Words& flags = {}) {
    write("base.csv", base);
    write("new.csv", candidate);
    return json_of(Words{"compare", "--plugin=fms", "base.csv", "new.csv"} + flags, code);
  }
};

TEST_F(FmsCompare, JudgesSampledMemoryWhereThereIsNoOther) {
  const Value comparison =
      compare(kHeader + "none,m,1,,9,2,100\n", kHeader + "none,m,1,,18,2,100\n", 1);
  EXPECT_EQ(comparison["cases"].list()[0]["metrics"]["mem_nvidia_mem_reserved"]["verdict"],
            "worse");
}

TEST_F(FmsCompare, SaysWhyATableIsNoReference) {
  write("new.csv", kHeader + "none,m,1,,9,2,100\n");
  const Variables reasons{{"", "the table is empty"},
                          {"\xEF\xBB\xBF,,,\r\n\r\n", "the table is empty"},
                          {kHeader, "the table has a header, but no rows"},
                          {"a,b\n1,2\n", "this is neither a log of plugin 'fms' nor"}};
  for (const auto& [text, reason] : reasons) {
    write("base.csv", text);
    EXPECT_THAT(refusal({"compare", "--plugin=fms", "base.csv", "new.csv"}),
                HasSubstr("base.csv: error: " + reason));
  }
}

TEST_F(FmsCompare, TellsEveryKindOfChangeApart) {
  const Value comparison = compare(
      kHeader +
          "none,same,1,,9,2,100\nnone,slow,1,,9,2,100\nnone,fast,1,,9,2,100\n"
          "none,broke,1,,9,2,100\nnone,mended,1,,9,,\nnone,bad,1,,9,,\nnone,gone,1,,9,2,100\n",
      kHeader +
          "none,new,1,,9,2,100\nnone,same,1.0,,9.5,2.1,91\nnone,slow,1,,9,2,89\n"
          "none,fast,1,,9,1.5,100\nnone,broke,1,,9,,\nnone,mended,1,,9,3,50\nnone,bad,1,,9,nan,7\n",
      3, {"--out=verdict"});
  EXPECT_THAT(column(comparison["cases"], "verdict"),
              ElementsAre("same", "worse", "better", "newly_failed", "recovered", "known_failure",
                          "missing", "added"));
  EXPECT_EQ(read("verdict/outliers.csv"),
            "framework_config,model_name_or_path,num_gpus,reference,metric,new\n"
            "none,broke,1,9,mem_nvidia_mem_reserved,\n"
            "none,mended,1,,mem_nvidia_mem_reserved,9\n"
            "none,fast,1,2,train_loss,1.5\n"
            "none,broke,1,2,train_loss,\n"
            "none,mended,1,,train_loss,3\n"
            "none,slow,1,100,train_tokens_per_second,89\n"
            "none,broke,1,100,train_tokens_per_second,\n"
            "none,mended,1,,train_tokens_per_second,50\n");
}

TEST_F(FmsCompare, TakesUpstreamsFlags) {
  const std::string base = kHeader + "none,a,1,,1000,2,100\n";
  const std::string candidate = kHeader + "none,b,1,,1050,2,100\n";
  const Words flags{"--indices=num_gpus", "--plot_columns=mem_nvidia_mem_reserved,train_loss"};
  EXPECT_EQ(compare(base, candidate, 0, flags)["verdict"], "pass");
  const Value strict = compare(base, candidate, 1, flags + Words{"--threshold_ratio=0.02"});
  EXPECT_EQ(strict["cases"].list().at(0)["metrics"]["mem_nvidia_mem_reserved"]["verdict"], "worse");

  const Words command{"compare", "--plugin=fms", "base.csv", "new.csv"};
  EXPECT_THAT(refusal(command + Words{"--indices=num_gpu"}), HasSubstr("did you mean 'num_gpus'?"));
  EXPECT_THAT(refusal(command + Words{"--plot_columns=train_los"}), HasSubstr("'train_loss'?"));
}

TEST_F(FmsCompare, PairsRepeatedKeysInOrderWithAWarning) {
  const std::string first = kHeader + "none,m,1,,9,2,100\n";
  write("base.csv", first + "none,m,1,,9,2,200\n");
  write("new.csv", first + "none,m,1,,9,2,100\n");
  const Finished finished = runbench({"compare", "--format=json", "base.csv", "new.csv"});
  EXPECT_THAT(column(finished.json()["cases"], "verdict"), ElementsAre("same", "worse"));
  EXPECT_THAT(finished.out + finished.err, HasSubstr("in order"));
}

TEST_F(FmsCompare, ShowsArgumentsThatDifferByValueAndNotBySpelling) {
  const Value cases =
      compare(kHeader + "none,a,1,2.00E-05,9,2,100\nnone,b,1,2e-5,9,2,100\n",
              kHeader + "none,a,1,2e-5,9,2,100\nnone,b,1,3e-5,9,2,100\n", 0)["cases"];
  EXPECT_THAT(cases.list().at(0)["differences"].list(), IsEmpty());
  EXPECT_THAT(column(cases.list().at(1)["differences"], "name"),
              ElementsAre(HasSubstr("learning_rate")));
}

TEST_F(FmsCompare, CopesWithAKeyThatUpstreamDroppedButNeverPairsLoraWithFullTuning) {
  const std::string base = "num_gpus,train_loss,train_runtime\n1,2,5\n2,2,5\n";
  const auto with = [](const std::string& key, const std::string& value) {
    return key + ",num_gpus,train_loss\n" + value + ",1,2\n" + value + ",2,2\n";
  };
  EXPECT_THAT(column(compare(base, with("model_name_or_path", "m"), 0)["cases"], "verdict"),
              ElementsAre("same", "same"));
  EXPECT_THAT(column(compare(base, with("peft_method", "lora"), 3)["cases"], "verdict"),
              ElementsAre("missing", "missing", "added", "added"));
}

TEST_F(FmsCompare, RestatesTelemetryAndSaysWhichPackagesChanged) {
  write("old/script.json", R"({"acceleration_framework_config_keypairs": []})");
  write("old/requirements.txt", "-e ./plugins\npeft==0.9\ntorch==2.4\n");
  write("old/exp_0/results.json", R"({"num_gpus": 1, "train_loss": 2, "train_runtime": 3})");
  write("old/exp_0/gpu_memory_logs.csv", "t, A100, 0, 4 MiB\nt, A100, 0, 1540 MiB\n");
  write("new.json", R"({"format": 1, "plugin": "fms",
    "provenance": {"host": {"cores": 2}, "python": {"packages": {"peft": "0.9", "torch": "2.5"}}},
    "cases": [{"id": "a", "settings": {"num_gpus": 1}, "runs": [{"status": "ok",
      "metrics": {"sampled_memory_growth": {"value": 1.5, "unit": "GiB"}}}]}]})");
  const Value comparison = json_of(
      {"compare", "--plugin=fms", "--plot_columns=mem_nvidia_mem_reserved", "old", "new.json"});
  EXPECT_EQ(comparison["cases"].list().at(0)["metrics"]["mem_nvidia_mem_reserved"]["new"], 1536);
  EXPECT_THAT(column(comparison["differences"], "name"), ElementsAre("python.packages.torch"));
}

TEST_F(FmsCompare, ReadsATableHoweverItWasSaved) {
  const std::string header = "num_gpus,train_loss,train_tokens_per_second";
  const std::string semicolons = formats::replaced(header, ",", ";");
  const std::pair<std::string, std::string> rows[] = {
      {"CRLF, a BOM and no last newline", "\xef\xbb\xbf" + header + "\r\n2,1.125,1234.5"},
      {"carriage returns alone", header + "\r2,1.125,1234.5\r"},
      {"a title, blank rows, a note",
       "A100, \"May\n\n" + header + "\n,,\n2,1.125,1234.5\n\n# end\n"},
      {"a repeated header", header + "\n2,1.125,1234.5\n" + header + "\n"},
      {"typed names", " Num GPUs , TRAIN_LOSS,train-tokens-per-second,\n 2 , 1.125 , 1234.5,\n"},
      {"decimal commas", semicolons + "\n2;1,125;1.234,5\n"},
      {"grouped thousands", header + "\n\"2\",1.125,\"1,234.5\"\n"},
      {"thin spaces, in a fence", "```\n" + semicolons + "\n2;1,125;1\u202f234,5\n```\n"},
      {"points that group", semicolons + ";lr\n2,0;1,125;1.234,5;2.0e-5\n"},
      {"tabs", formats::replaced(header + "\n2,1.125,1234.5\n", ",", "\t")},
      {"a cell of several lines", header + ",t\n2,1.125,1234.5,\"a\n\"\"b\"\",\"\n"},
  };
  for (const auto& [why, text] : rows) {
    SCOPED_TRACE(why);
    write("table.csv", text);
    const Value cases = json_of({"parse", "table.csv"})["cases"];
    ASSERT_THAT(column(cases, "id"), ElementsAre("num_gpus=2"));
    EXPECT_EQ(figure(cases.list()[0], "train_loss"), 1.125);
    EXPECT_EQ(figure(cases.list()[0], "train_tokens_per_second"), 1234.5);
  }
}

TEST_F(FmsCompare, RefusesATableThatItWouldHaveToGuessAt) {
  const std::pair<std::string, std::string> rows[] = {
      {"none,m,1,,9,2,fast\n", "table.csv:2: error: train_tokens_per_second: expected a number"},
      {"none,m,1,,9,2,\"1,234\"\n", "expected a number, found '1,234'"},
      {"none,m,1,,9,2,100\nnone,m,2,,9\n", "table.csv:3: error: this row has 5 cells"},
      {"none,m,1,,9,2,5,100\n", "this row has 8 cells"},
      {"none,\"m,1,,9,2,100\n", "never closed"},
      {"none,m,1,,9,2,100\nTotal,,1,,9,2,100\n", "table.csv:3: error: this row has no model"},
      {"", "no rows"},
  };
  for (const auto& [text, message] : rows) {
    write("table.csv", kHeader + text);
    EXPECT_THAT(refusal({"parse", "table.csv"}), HasSubstr(message));
  }
  write("table.csv", "num_gpus;epoch;train_loss;train_runtime\n1;0.5;2,5;1.234\n");
  EXPECT_THAT(refusal({"parse", "table.csv"}), HasSubstr("'1.234' may be 1.234 or 1234"));
}

}  // namespace
}  // namespace runbench::test
