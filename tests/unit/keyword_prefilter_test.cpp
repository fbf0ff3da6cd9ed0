#include "logs/keyword_prefilter.hpp"

#include "logs/error_rules.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

TEST(KeywordPrefilter, FindsAWordAtAnyPlaceAndInEitherCase) {
  const logs::KeywordPrefilter prefilter({"ej0001", "out of memory"});
  for (const std::string word : {"EJ0001", "Out of memory"}) {
    for (std::size_t before = 0; before < 8; ++before) {
      const std::string text = std::string(before, '.') + word;
      EXPECT_TRUE(prefilter.may_match(text)) << text;
      EXPECT_TRUE(prefilter.may_match(text + "..")) << text;
      EXPECT_FALSE(prefilter.may_match(text.substr(0, text.size() - 1))) << text;
      EXPECT_FALSE(prefilter.may_match(text.substr(before + 1))) << text;
    }
  }
}

/// This fails if a rule is given no word that is long enough, since every line is then a suspect.
TEST(KeywordPrefilter, PassesOverTheLinesOfAHealthyLog) {
  for (const char* text : {
           "[rank0]:INFO - step: 1  loss: 2.5  memory: 1.5GiB  tps: 6,150",
           " iteration 1/ 9 | elapsed time per iteration (ms): 5 | learning rate: 1E-4 | loss "
           "scale: 1.0 | grad norm: 1.0 | number of skipped iterations: 0 | number of nan "
           "iterations: 0 |",
           "{'loss': 1.9, 'grad_norm': 2.4, 'learning_rate': 2e-05, 'epoch': 0.2}",
           "node1:41:42 [0] NCCL INFO Channel 00 : 0[0] -> 1[1] via direct shared memory",
       })
    EXPECT_FALSE(logs::ErrorMatcher().may_show_error(text)) << text;
}

}  // namespace
}  // namespace runbench::test
