#include "judge/verdicts.hpp"

#include <cmath>

#include "support/workspace.hpp"

namespace runbench::test {
namespace {

TEST(Verdicts, FollowMarginAndDirection) {
  constexpr auto kHigher = Better::higher;
  struct Row {
    std::string_view why;
    Figure base, candidate;
    Verdict wanted;
    bool two_sided = false;
  };
  const std::vector<Row> rows{
      {"exactly the margin", {100, "", kHigher}, {90, "", kHigher}, Verdict::same},
      {"just past it", {100, "", kHigher}, {89.9, "", kHigher}, Verdict::worse},
      {"past it the good way", {100, "", kHigher}, {111, "", kHigher}, Verdict::better},
      {"lower is better", {100, "", Better::lower}, {111, "", Better::lower}, Verdict::worse},
      {"a negative loss that falls",
       {-2, "", Better::lower},
       {-3, "", Better::lower},
       Verdict::better},
      {"two-sided", {100, "", kHigher}, {111, "", kHigher}, Verdict::worse, true},
      {"no direction", {100}, {111}, Verdict::worse},
      {"zero to zero", {0, "", kHigher}, {0, "", kHigher}, Verdict::same},
      {"away from zero", {0, "", Better::lower}, {1, "", Better::lower}, Verdict::worse},
      {"to NaN", {1, "", Better::lower}, {NAN, "", Better::lower}, Verdict::worse},
      {"to infinity", {1, "", kHigher}, {HUGE_VAL, "", kHigher}, Verdict::worse},
      {"other units",
       {100, "tokens/s", kHigher},
       {50, "tokens/s/GPU", kHigher},
       Verdict::unchecked},
      {"other scopes",
       {100, "GiB", Better::lower},
       {150, "GiB", Better::lower, "sampled"},
       Verdict::unchecked},
  };
  for (const Row& row : rows) {
    EXPECT_EQ(judge::judge_figure(row.base, row.candidate, {"m", 0.1, row.two_sided}).verdict,
              row.wanted)
        << row.why;
  }
}

}  // namespace
}  // namespace runbench::test
