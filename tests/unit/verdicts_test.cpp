#include "compare/gates/gate.hpp"

#include <cmath>

#include "compare/gates/curves.hpp"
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
    EXPECT_EQ(comparison::judge_figure(row.base, row.candidate, {"m", 0.1, row.two_sided}).verdict,
              row.wanted)
        << row.why;
  }
}

TEST(Verdicts, CurvesAreJudgedAtEveryStep) {
  struct Row {
    std::string_view why;
    Curve base, candidate;
    double margin;
    std::int64_t first;  ///< 0 if none differs.
    bool is_aligned = true;
    bool two_sided = true;
  };
  const std::vector<Row> rows{
      {"exactly the margin", {{10, 5}}, {{10.2, 4.9}}, 0.02, 0},
      {"past it, the good way", {{10, 5}}, {{10, 4.8}}, 0.02, 2},
      {"unless one-sided", {{10, 5}}, {{10, 4.8}}, 0.02, 0, true, false},
      {"named by the log's own steps", {{10, 5}}, {{10, 6}, {100, 200}}, 0.02, 200},
      {"a base of zero", {{0}}, {{1e-13}}, 0.02, 0},
      {"NaN", {{1}}, {{NAN}}, 0.5, 1},
      {"one float32 step",
       {{9.7951211929321289}, {}, {17}},
       {{9.7951221466064453}, {}, {17}},
       0,
       1},
      {"the same value in fewer digits",
       {{9.7951211929321289}, {}, {17}},
       {{9.795121}, {}, {7}},
       0,
       0},
      {"the last printed digit", {{9.795121}, {}, {7}}, {{9.795122}, {}, {7}}, 0, 1},
      {"shorter", {{1, 2}}, {{1}}, 0.02, 0, false},
      {"shorter, and different", {{1, 2}}, {{3}}, 0.02, 1, false},
      {"other steps", {{1, 2}, {1, 2}}, {{1, 2}, {1, 3}}, 0.02, 0, false},
      {"a gap, against no steps", {{1, 2, 3}}, {{1, 2, 3}, {1, 2, 4}}, 0.02, 0, false},
  };
  for (const Row& row : rows) {
    const auto found = comparison::compare_curves(
        row.base, row.candidate, {"loss", row.margin, row.two_sided, true}, Better::lower);
    EXPECT_EQ(found.first.value_or(StepDifference()).step, row.first) << row.why;
    EXPECT_EQ(found.misalignment.empty(), row.is_aligned) << row.why;
  }
}

}  // namespace
}  // namespace runbench::test
