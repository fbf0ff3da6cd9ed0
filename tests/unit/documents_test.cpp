// The layout of each kind of document, and what every renderer promises for any document.
#include "report/content/documents.hpp"

#include "report/formats.hpp"
#include "support/snapshot.hpp"

namespace runbench::reports {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

void expect_snapshots(const std::string& name, const Document& document) {
  test::expect_snapshot(name + ".txt", render_terminal(document));
  test::expect_snapshot(name + ".md", render_markdown(document));
}

MetricChange speed_change(Verdict verdict, double change) {
  return {.base = 1000,
          .candidate = 1000 * (1 + change),
          .change = change,
          .interval = std::array{change - 0.015, change + 0.015},
          .noise = 0.01,
          .base_runs = 3,
          .candidate_runs = 3,
          .verdict = verdict,
          .margin = 0.02,
          .unit = "tokens/s"};
}

CaseComparison& add_case(Comparison& comparison, int batch, Verdict verdict) {
  return comparison.cases.emplace_back(
      CaseComparison{.id = "batch=" + std::to_string(batch) + ",model=tiny",
                     .params = Value::Map{{"batch", batch}, {"model", "tiny"}},
                     .verdict = verdict});
}

Comparison one_regression() {
  Comparison comparison{Outcome::regression, "command", {"throughput", "loss"}};
  add_case(comparison, 8, Verdict::worse).metrics["throughput"] =
      speed_change(Verdict::worse, -0.2);
  add_case(comparison, 16, Verdict::same).metrics["throughput"] =
      speed_change(Verdict::same, 0.001);
  return comparison;
}

TEST(DocumentSnapshot, ComparisonWithEveryKindOfFinding) {
  Comparison comparison = one_regression();
  comparison.verdict = Outcome::incomplete;
  comparison.cases[0].differences = {{"--fused", {}, true}};
  comparison.cases[0].metrics["loss"] = {.base = 2,
                                         .candidate = 2.5,
                                         .change = 0.25,
                                         .first_difference = StepDifference{2, 5, 5.1},
                                         .worst_difference = StepDifference{4, 2, 2.5},
                                         .verdict = Verdict::worse};
  MetricChange& unsure = add_case(comparison, 32, Verdict::unsure).metrics["throughput"];
  unsure = speed_change(Verdict::unsure, -0.03);
  unsure.runs_to_settle = 7;
  add_case(comparison, 64, Verdict::newly_failed).failure =
      Failure{FailureKind::oom, "CUDA out of memory", "lower the batch size", "new/train.log", 12};
  for (int batch = 100; batch < 106; ++batch)
    add_case(comparison, batch, Verdict::known_failure).failure = Failure{FailureKind::oom, "oom"};
  add_case(comparison, 1, Verdict::missing);
  comparison.differences = {{"environment.NCCL_ALGO", "Ring", "Tree"},
                            {"git.commit", "abc", "def"}};
  comparison.warnings = {"1 case: the base is incomplete"};
  comparison.next = {"to try the failed runs again", "runbench resume new --retry-failed"};
  expect_snapshots("comparison", document_of(comparison));
}

TEST(DocumentSnapshot, History) {
  History history{"command"};
  Trend steady{"throughput", "tokens/s", Better::higher};
  for (std::size_t i = 0; i < 8; ++i) {
    const std::string number = std::to_string(i + 1);
    history.entries.push_back({"2026-03-0" + number + "T02:00:00Z", "c0ffee" + number});
    steady.entries.push_back(i);
  }
  steady.values = steady.levels = std::vector<double>(8, 500);
  steady.noise = 0.004;
  Trend stepped = steady;
  stepped.values = stepped.levels = {1000, 1000, 1000, 1000, 900, 900, 900, 900};
  stepped.change_points = {
      {3, 4, 3, 4, 1000, 900, -0.1, Verdict::worse, {{"accelerators.driver", "550", "580"}}}};
  history.cases = {{"batch=8", Value::Map{{"batch", 8}, {"model", "tiny"}}, {2}, {steady}},
                   {"batch=16", Value::Map{{"batch", 16}, {"model", "tiny"}}, {}, {stepped}}};
  history.next = {"to find the commit", "runbench bisect SUITE c0ffee4 c0ffee5"};
  expect_snapshots("history", document_of(history));
}

TEST(DocumentSnapshot, Tuning) {
  const auto passed = [](std::int64_t value, double rate) {
    return TunedCase::Probe{value, Status::ok, {{"throughput", {rate, "tokens/s"}}}};
  };
  const auto failed = [](std::int64_t value, FailureKind kind) {
    return TunedCase::Probe{
        value, Status::failed, {}, Failure{kind, "bad shape", "", "train.log", 3}};
  };
  Tuning tuning{"command", "batch", "throughput", "tuned"};
  tuning.cases = {{"model=tiny",
                   Value::Map{{"model", "tiny"}},
                   TunedCase::Limit::memory,
                   64,
                   32,
                   {passed(32, 1200), passed(64, 1100), failed(65, FailureKind::oom)}},
                  {"model=large",
                   Value::Map{{"model", "large"}},
                   TunedCase::Limit::failure,
                   8,
                   8,
                   {passed(8, 90), failed(9, FailureKind::exit)}}};
  tuning.next = {"to run what failed by hand", "tuned/command.sh"};
  expect_snapshots("tuning", document_of(tuning));
}

TEST(DocumentSnapshot, Bisection) {
  const Bisection bisection{
      .ends = one_regression(),
      .case_id = "batch=8,model=tiny",
      .metric = "throughput",
      .probes = {{{"aaaaaaaaaaaaaaaa"}, speed_change(Verdict::same, 0.002)},
                 {{"bbbbbbbbbbbbbbbb"}, {.note = "its set-up failed"}},
                 {{"cccccccccccccccc"}, speed_change(Verdict::worse, -0.2)}},
      .suspects = {{"bbbbbbbbbbbbbbbb", "Break the build"}, {"cccccccccccccccc", "Fix #12 @dev"}},
      .next = {"to read them", "git log -p aaaaaaaaaaaa..cccccccccccc"}};
  expect_snapshots("bisection", document_of(bisection));
}

TEST(MarkdownText, WordsThatCouldBeMarkupBecomeCode) {
  const std::vector<std::array<std::string, 3>> rows{
      {"numbers and names are plain", "peak_memory fell -4.0% [-5.9, -2.3] (1 -> 2).",
       "peak_memory fell -4.0% [-5.9, -2.3] (1 -> 2)."},
      {"a mention and an issue", "ask @all about #12", "ask `@all` about `#12`"},
      {"addresses", "see http://x or x.org", "see `http://x` or `x.org`"},
      {"a link", "a [b c](d)", "a [b `c](d)`"},
      {"emphasis and tags", "a _b_ *c* <i>", "a `_b_` `*c*` `<i>`"},
      {"an emoji", "a :100:", "a `:100`:"},
      {"backticks", "a `b`", "a `` `b` ``"},
      {"a list", "1. a", "`1.` a"},
      {"a heading", "# a", "`#` a"},
      {"indented code", "     a", "a"},
      {"a second line", "a\n# b", "`a\\n#` b"},
  };
  for (const auto& [why, text, expected] : rows) {
    EXPECT_EQ(render_markdown({.subject = "p", .introduction = {Paragraph{text}}}),
              "### p\n\n" + expected + '\n')
        << why;
  }
}

/// Returns a document that has the text in every place, `count` times where a place repeats.
Document filled_with(const std::string& text, std::size_t count) {
  const std::vector<std::string> texts(count, text);
  const Column column{.title = text, .subtitle = text, .legend = text};
  const Table table{{column}, {count, {{{.text = text, .notes = {text}}}}}};
  const Blocks blocks{Paragraph{text, text},  List{texts},       Tags{texts},
                      Fields{{{text, text}}}, Code{texts, text}, table};
  Document document{text, text, text, Tone::bad, true, {text}, blocks};
  for (const Block& block : blocks) document.sections.push_back({"Part", {block}});
  document.sections.push_back(
      {"Parts", {Section{.title = text, .blocks = blocks, .badges = {{text}}}}});
  document.sections.push_back({"Next", {Code{{"the next command"}}}});
  return document;
}

TEST(Renderers, TextStaysTextInEveryPlace) {
  const Document document = filled_with("<img>\x1b[2J", 2);
  EXPECT_THAT(render_terminal(document), AllOf(HasSubstr("<img>\\x1b[2J"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(render_html(document), AllOf(Not(HasSubstr("<img")), Not(HasSubstr("\x1b"))));
  bool is_fenced = false;
  for (const std::string& line : formats::split(render_markdown(document), "\n")) {
    if (line.starts_with("```")) is_fenced = !is_fenced;
    const std::vector<std::string> pieces = formats::split(line, "`");
    for (std::size_t i = 0; !is_fenced && i < pieces.size(); i += 2)
      EXPECT_THAT(pieces[i], Not(HasSubstr("<img"))) << line;
  }
}

TEST(Renderers, MarkdownFitsACommentAndKeepsItsEnd) {
  for (const Document& document :
       {filled_with("many short lines", 5000), filled_with(std::string(70'000, 'x'), 1)}) {
    const std::string comment = render_markdown(document);
    EXPECT_LT(comment.size(), 65'536);
    EXPECT_THAT(comment, HasSubstr("the next command"));
  }
}

TEST(Renderers, EachFormatShowsOnlyItsOwnBlocksAndNoEmptySection) {
  const Document document{.subject = "p",
                          .sections = {{"Brief", {{Paragraph{"text"}, Shown::in_summary}}},
                                       {"Full", {{Paragraph{"page"}, Shown::in_html}}},
                                       {"Empty", {List(), Table(), Section{"Inner"}}}}};
  EXPECT_EQ(render_terminal(document), "p\n\nBrief\n  text\n");
  EXPECT_EQ(render_markdown(document), "### p\n\n**Brief**\n\ntext\n");
  EXPECT_THAT(render_html(document),
              AllOf(HasSubstr(">Full<"), Not(HasSubstr("Brief")), Not(HasSubstr("Empty"))));
}

}  // namespace
}  // namespace runbench::reports
