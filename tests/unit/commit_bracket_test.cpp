#include "search/bisect/strategy.hpp"

#include "support/workspace.hpp"

namespace runbench::test {
namespace {

/// Returns how many commits it tried.
int narrow_down(search::CommitBracket& bracket, const std::function<Verdict(std::size_t)>& judge) {
  int tries = 0;
  for (; const auto commit = bracket.next(); ++tries) bracket.record(*commit, judge(*commit));
  return tries;
}

TEST(CommitBracket, FindsEveryCulpritPastEveryBrokenCommit) {
  for (std::size_t culprit = 1; culprit <= 32; ++culprit) {
    for (std::size_t broken = 1; broken < 32; ++broken) {
      search::CommitBracket bracket(33);
      const int tries = narrow_down(bracket, [&](std::size_t commit) {
        if (commit == broken) return Verdict::unchecked;
        return commit < culprit ? Verdict::same : Verdict::worse;
      });
      EXPECT_EQ(bracket.last_good(), culprit - (broken == culprit - 1 ? 2 : 1));
      EXPECT_EQ(bracket.first_bad(), culprit + (broken == culprit ? 1 : 0));
      EXPECT_LE(tries, 11);
    }
  }
}

TEST(CommitBracket, LeapsOverALongBrokenStretch) {
  search::CommitBracket bracket(1001);
  const int tries = narrow_down(bracket, [](std::size_t commit) {
    if (commit > 300 && commit < 700) return Verdict::unchecked;
    return commit < 900 ? Verdict::same : Verdict::worse;
  });
  EXPECT_EQ(bracket.first_bad(), 900);
  EXPECT_LE(tries, 13);
}

TEST(CommitBracket, GivesUpWhereNothingIsClear) {
  search::CommitBracket bracket(1001);
  EXPECT_EQ(narrow_down(bracket, [](std::size_t) { return Verdict::unsure; }), 3);
}

}  // namespace
}  // namespace runbench::test
