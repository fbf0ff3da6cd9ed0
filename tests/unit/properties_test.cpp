// What must hold for any input, tried on seeded random ones.
#include <bit>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "launch/ordering.hpp"
#include "logs/line_splitter.hpp"
#include "store/result_directory.hpp"
#include "suite/matrix.hpp"
#include "support/workspace.hpp"
#include "unit/split_in_pieces.hpp"

namespace runbench::test {
namespace {

class Property : public Workspace {
 protected:
  static constexpr int kTrials = 200;

  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::string mix(const Words& pieces, std::size_t most) {
    std::string text;
    for (std::size_t left = below(most + 1); left > 0; --left) text += pieces[below(pieces.size())];
    return text;
  }

  /// Valid UTF-8, rich in what shells, JSON, paths and case ids treat specially.
  std::string awkward_text() {
    return mix({"a", "b", "1", " ", "\t", "\n",  "\r", "'", "\"", "\\", "$",    "`",   "*",
                "?", "~", "#", "!", "&",  "|",   ";",  "<", ">",  "(",  ")",    "{",   "}",
                "[", "]", "=", ",", "%",  "%2C", "/",  ".", "-",  "é",  "\x01", "\x7f"},
               6);
  }

  double finite_number() {
    const auto number = std::bit_cast<double>(random_());
    return std::isfinite(number) ? number : 0;
  }

  Value::List distinct_texts(std::size_t count) {
    std::set<std::string> texts;
    while (texts.size() < count) texts.insert(awkward_text());
    return {texts.begin(), texts.end()};
  }

  /// The numbered lines and the warnings of a log that comes in pieces of up to `most` bytes.
  Words split_at_random(std::string_view log, std::size_t most, bool whole) {
    return split_in_pieces(log, whole, [&] { return 1 + below(most); });
  }

  /// Jobs that wait only for those before them in a random order, so that there is no cycle.
  std::vector<launch::Packer::Demand> dependent_jobs(std::size_t pool) {
    std::vector<launch::Packer::Demand> demands(20);
    std::vector<std::size_t> order(demands.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random_);
    for (std::size_t i = 0; i < order.size(); ++i) {
      demands[order[i]] = {1 + below(pool), {std::to_string(below(6))}};
      if (i > 0 && below(2) == 0) demands[order[i]].after.push_back(order[below(i)]);
    }
    return demands;
  }

 private:
  std::mt19937_64 random_{1};
};

TEST_F(Property, LinesDoNotDependOnWhereALogIsCut) {
  const Words pieces{"loss", " ",    "1.5", "\n",           "\r",
                     "\r\n", "\x1b", "[",   "31m",          "]",
                     "\a",   "\xff", "é",   "\xef\xbb\xbf", std::string(1, '\0')};
  for (int trial = 0; trial < kTrials; ++trial) {
    const std::string log = mix(pieces, 60);
    const bool whole = below(2) == 0;
    const Words at_once = split_at_random(log, SIZE_MAX, whole);
    for (const std::size_t most : {1U, 4U, 30U})
      ASSERT_EQ(split_at_random(log, most, whole), at_once) << ::testing::PrintToString(log);
  }
}

TEST_F(Property, AQuotedWordIsTheSameWordToAShellAndToUs) {
  Words words;
  std::string line;
  std::string printed;
  for (int trial = 0; trial < 5 * kTrials; ++trial) {
    words.push_back(awkward_text());
    line += ' ' + formats::shell_quote(words.back());
    printed += '<' + words.back() + '>';
  }
  EXPECT_EQ(formats::shell_split(line, {}), words);
  for (const char* shell : {"sh", "bash"})
    EXPECT_EQ(execute({shell, "-c", "printf '<%s>'" + line}).out, printed) << shell;
}

TEST_F(Property, AMatrixGivesEachCombinationOnceUnderANameOfItsOwn) {
  for (int trial = 0; trial < kTrials; ++trial) {
    SCOPED_TRACE(trial);
    const std::size_t zipped = 1 + below(3);
    const std::size_t second = 1 + below(3);
    const std::size_t last = 1 + below(3);
    const Value matrix = Value::Map{{"a", distinct_texts(zipped)},
                                    {"b", distinct_texts(second)},
                                    {"c", distinct_texts(zipped)},
                                    {"d", distinct_texts(last)}};
    const std::vector<Case> cases =
        suite::combinations(suite::axes_of({}, matrix, Value::Map()),
                            Value::List(1, Value::List{"a", "c"}), Value::Map());
    ASSERT_EQ(cases.size(), zipped * second * last);
    std::set<std::string> names;
    for (std::size_t i = 0; i < cases.size(); ++i) {
      const std::map<std::string, std::size_t> places{{"a", i / last / second},
                                                      {"b", i / last % second},
                                                      {"c", i / last / second},
                                                      {"d", i % last}};
      for (const auto& [axis, place] : places)
        EXPECT_EQ(cases[i].params[axis], matrix[axis].list()[place]);
      const std::string name = store::directory_name(suite::case_id(cases[i].params));
      EXPECT_THAT(name, Not(HasSubstr("/")));
      EXPECT_TRUE(names.insert(name).second) << name;
    }
  }
}

TEST_F(Property, EveryJobStartsOnceAndOnlyAfterThoseItWaitsFor) {
  for (int trial = 0; trial < kTrials; ++trial) {
    SCOPED_TRACE(trial);
    const std::size_t pool = 1 + below(8);
    const auto demands = dependent_jobs(pool);
    launch::Packer packer(pool, demands);
    std::vector<launch::Packer::Grant> running;
    std::set<std::size_t> done;
    while (done.size() < demands.size()) {
      while (const auto grant = packer.next()) {
        EXPECT_THAT(done, ::testing::IsSupersetOf(demands[grant->job].after));
        running.push_back(*grant);
      }
      ASSERT_FALSE(running.empty());
      std::swap(running[below(running.size())], running.back());
      ASSERT_TRUE(done.insert(running.back().job).second);
      packer.release(running.back());
      running.pop_back();
    }
  }
}

TEST_F(Property, AStoredResultComesBackExactly) {
  const store::RunDirectory directory(path(), ".");
  for (int trial = 0; trial < kTrials; ++trial) {
    SCOPED_TRACE(trial);
    const std::string name = awkward_text();
    const RunResult run{
        .status = below(2) == 0 ? Status::ok : Status::failed,
        .steps = static_cast<std::int64_t>(below(std::size_t{1} << 53U)),
        .metrics = {{name, {finite_number(), awkward_text()}}, {"missing", {}}},
        .curves = {{name, {.values = {finite_number(), HUGE_VAL, finite_number()}}}},
        .facts = {{awkward_text(), awkward_text()}},
        .warnings = {awkward_text(), awkward_text()}};
    directory.store(run);
    const RunResult back = directory.stored().value_or(RunResult());
    EXPECT_EQ(back.status, run.status);
    EXPECT_EQ(back.steps, run.steps);
    EXPECT_EQ(back.metrics.at(name).value, run.metrics.at(name).value);
    EXPECT_EQ(back.metrics.at(name).unit, run.metrics.at(name).unit);
    EXPECT_FALSE(back.metrics.at("missing").value);
    EXPECT_EQ(back.curves.at(name).values, run.curves.at(name).values);
    EXPECT_EQ(back.facts, run.facts);
    EXPECT_EQ(back.warnings, run.warnings);
  }
}

}  // namespace
}  // namespace runbench::test
