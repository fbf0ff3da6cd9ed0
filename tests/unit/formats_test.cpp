#include "formats/csv.hpp"
#include "formats/json.hpp"
#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "formats/unicode.hpp"
#include "formats/units.hpp"
#include "formats/yaml.hpp"
#include "support/workspace.hpp"
#include "system/secrets.hpp"

namespace runbench::test {
namespace {

template <class Call>
std::string error_of(Call call) {
  try {
    call();
  } catch (const Error& error) {
    return error.where().text() + ": " + error.what();
  }
  return "no error";
}

TEST(Yaml, KeepsTheSpellingOfScalars) {
  const Value list = formats::parse_yaml("[0.10, 1e-3, 010, no, True, '7', true]", "s.yaml");
  EXPECT_THAT(texts(list), ElementsAre("0.10", "1e-3", "010", "no", "True", "7", "true"));
  EXPECT_TRUE(list.list()[0].is_number());
  EXPECT_TRUE(list.list()[5].is_string());
  EXPECT_TRUE(list.list()[6].is_boolean());
}

TEST(Yaml, MergesAnchorsWithOwnKeysWinning) {
  const Value document = formats::parse_yaml(
      "a: &a {x: 1, y: 2}\nb: &b {x: 9, w: 0}\nc: {z: 3, <<: [*a, *b], y: 5}", "s.yaml");
  EXPECT_EQ(document["c"], formats::parse_json(R"({"x": 1, "w": 0, "y": 5, "z": 3})", "wanted"));
}

TEST(Yaml, RefusesWhatWouldBeMisreadOrExplode) {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i) {
    const std::string name = "a" + std::to_string(i);
    bomb += name + ": &" + name + " [" +
            formats::join(Words(10, "*a" + std::to_string(i - 1)), ", ") + "]\n";
  }
  struct Row {
    std::string why, text, wanted;
  };
  const std::vector<Row> rows{
      {"repeated key", "a: 1\nb: 2\na: 3\n", "s.yaml:3: the key 'a' appears twice"},
      {"second document", "a: 1\n---\nb: 2\n", "s.yaml:3: the file holds more than one"},
      {"cycle", "a: &a [*a]", "s.yaml:1: an alias refers to the node that holds it"},
      {"alias bomb", bomb, "with its aliases expanded"},
      {"deep nesting", std::string(200, '[') + std::string(200, ']'), "nested deeper than 100"},
      {"syntax", "a: 1\nb: [1, 2\n", "not valid YAML"},
  };
  for (const Row& row : rows) {
    EXPECT_THAT(error_of([&] { formats::parse_yaml(row.text, "s.yaml"); }), HasSubstr(row.wanted))
        << row.why;
  }
}

TEST(Json, RoundTripsEveryDouble) {
  for (const double number : {0.1, -2.5e-300, 1e15, 100000.0, 5e-324, 1.7976931348623157e308}) {
    EXPECT_EQ(formats::parse_json(formats::to_json(Value::List{number}), "j").list()[0].number(),
              number);
  }
  EXPECT_EQ(Value(100000.0).text(), "100000");
}

TEST(Json, SpellsNonFiniteNumbersAsStrings) {
  EXPECT_THAT(texts(formats::parse_json("[NaN, Infinity, -Infinity]", "j")),
              ElementsAre("nan", "inf", "-inf"));
  EXPECT_EQ(formats::to_json(Value(-HUGE_VAL)), "\"-inf\"\n");
}

TEST(Json, KeepsANumberThatIsTooLargeAsText) {
  for (const std::string& huge : Words{"1e999", "-0.001e310", "0e309", std::string(400, '9')}) {
    EXPECT_EQ(formats::parse_yaml(huge, "s.yaml"), Value(huge));
    EXPECT_EQ(formats::parse_json(formats::to_json(Value::numeral(huge)), "j"), Value(huge));
  }
  EXPECT_EQ(formats::parse_json("0.001e310", "j"), Value("0.001e310"));
}

TEST(Json, NamesTheLineOfAnErrorAndCapsNesting) {
  EXPECT_THAT(error_of([] { formats::parse_json("{\n\"a\": 1,\n}", "j"); }),
              HasSubstr("j:3: the file is not valid JSON"));
  EXPECT_THAT(error_of([] { formats::parse_json(std::string(100000, '['), "j"); }),
              HasSubstr("nested deeper"));
}

TEST(Json, WritesOnlyValidUtf8) { EXPECT_EQ(formats::to_json("é\xff"), "\"é\xef\xbf\xbd\"\n"); }

TEST(Unicode, DecodesByteOrderMarks) {
  using namespace std::string_literals;
  EXPECT_EQ(formats::decode_text("\xef\xbb\xbfhi"), "hi");
  EXPECT_EQ(formats::decode_text("\xff\xfeh\0\xe9\0\x3d\xd8\x25\xdd"s), "hé🔥");
  EXPECT_EQ(formats::decode_text("\xfe\xff\0h\0\xe9"s), "hé");
}

TEST(Unicode, KeepsControlCodesOutOfTheTerminal) {
  EXPECT_EQ(formats::printable("a\x1b[2J\né"), "a\\x1b[2J\\né");
  EXPECT_EQ(formats::printable("a\u202eb\u202c"), "a\\u202eb\\u202c");
}

TEST(Unicode, WidthIsInColumns) {
  EXPECT_EQ(formats::display_width("内存e\u0301"), 5);
  EXPECT_EQ(formats::shortened("内存不足", 8), "内存不足");
  EXPECT_EQ(formats::shortened("内存不足", 6), "内...");
}

TEST(Shell, SplittingUndoesQuoting) {
  const Words words{"plain", "", "two words", "it's", "\"", "$(id)", "a\nb", "\\", "|", "é*"};
  Words quoted;
  for (const std::string& word : words) quoted.push_back(formats::shell_quote(word));
  EXPECT_EQ(formats::shell_split(formats::join(quoted, " "), {}), words);
}

TEST(Shell, RefusesWhatOnlyAShellCouldDo) {
  EXPECT_THAT(error_of([] { formats::shell_split("a | tee log", {}); }),
              HasSubstr("'|' needs a shell"));
  EXPECT_THAT(error_of([] { formats::shell_split("a 'b", {}); }), HasSubstr("never closed"));
}

TEST(Units, ReadsDurationsAndFractions) {
  EXPECT_EQ(formats::parse_duration("90"), 90);
  EXPECT_EQ(formats::parse_duration("1h30m"), 5400);
  EXPECT_EQ(formats::parse_duration("250ms"), 0.25);
  EXPECT_EQ(formats::parse_fraction("2.5%"), 0.025);
  EXPECT_EQ(formats::parse_fraction("0.1"), 0.1);
  for (const char* bad : {"", "0", "-5s", "5 parsecs", "nan", "1h30"})
    EXPECT_THROW(formats::parse_duration(bad), Error) << bad;
  for (const char* bad : {"5", "-1%", "%", "nan%"})
    EXPECT_THROW(formats::parse_fraction(bad), Error) << bad;
}

TEST(Units, FormatsFigures) {
  EXPECT_EQ(formats::format_figure(1234567.8), "1,234,568");
  EXPECT_EQ(formats::format_figure(-30.894), "-30.89");
  EXPECT_EQ(formats::format_duration(303), "5 min 3 s");
}

TEST(Csv, QuotesCellsAndDisarmsFormulas) {
  EXPECT_EQ(formats::csv_line({"a", "b,c", "say \"x\"", ""}), "a,\"b,c\",\"say \"\"x\"\"\",\n");
  EXPECT_EQ(formats::inert_cell("=1+1"), "'=1+1");
  EXPECT_EQ(formats::inert_cell("-1.5"), "-1.5");
}

TEST(Secrets, AreNamedByAWholeWord) {
  for (const char* name :
       {"HF_TOKEN", "WANDB_API_KEY", "password", "AWS_SECRET_ACCESS_KEY", "apiKey", "KEY2"}) {
    EXPECT_TRUE(system::is_secret_name(name)) << name;
  }
  for (const char* name : {"TOKENIZER_PATH", "MONKEY", "KEYBOARD", "MAX_TOKENS"})
    EXPECT_FALSE(system::is_secret_name(name)) << name;
}

}  // namespace
}  // namespace runbench::test
