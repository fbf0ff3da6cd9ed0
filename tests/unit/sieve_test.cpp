#include "measure/sieve.hpp"

#include "measure/causes.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

TEST(Sieve, CatchesAWordAtAnyPlaceAndInEitherCase) {
  const measure::Sieve sieve({"ej0001", "out of memory"});
  for (const std::string word : {"EJ0001", "Out of memory"}) {
    for (std::size_t before = 0; before < 8; ++before) {
      const std::string text = std::string(before, '.') + word;
      EXPECT_TRUE(sieve.catches(text)) << text;
      EXPECT_TRUE(sieve.catches(text + "..")) << text;
      EXPECT_FALSE(sieve.catches(text.substr(0, text.size() - 1))) << text;
      EXPECT_FALSE(sieve.catches(text.substr(before + 1))) << text;
    }
  }
}

/// This fails if a rule is given no word that is long enough, since every line is then a suspect.
TEST(Sieve, OrdinaryLinesAreNoSuspects) {
  const auto is_suspect = [](std::string_view text) {
    const runbench_line line{{text.data(), text.size()}, 1};
    return !measure::suspects_among({&line, 1}).empty();
  };
  EXPECT_FALSE(is_suspect("[rank0]:INFO - step: 1  loss: 2.5  memory: 1.5GiB  tps: 6,150"));
  for (const char* text : {"KeyError", "KeyError: 1", "KeyboardInterrupt", "NCCL Error 1: x"})
    EXPECT_TRUE(is_suspect(text)) << text;
}

}  // namespace
}  // namespace runbench::test
