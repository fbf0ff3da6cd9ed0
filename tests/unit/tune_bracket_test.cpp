#include "search/tune/probes.hpp"

#include "support/workspace.hpp"

namespace runbench::test {
namespace {

using Answer = search::Bracket::Answer;

struct Searched {
  std::int64_t largest = -1;
  int runs = 0;
  TunedCase::Limit limit = TunedCase::Limit::unfinished;
};

Searched bracketed(const TuneOptions& options, const std::function<Answer(std::int64_t)>& job) {
  search::Bracket bracket(options);
  Searched found;
  while (const auto value = bracket.next()) {
    EXPECT_EQ(bracket.limit(), TunedCase::Limit::unfinished);
    EXPECT_TRUE(*value >= options.low && *value <= options.high && *value % options.step == 0);
    if (job(*value) == Answer::passed) found.largest = std::max(found.largest, *value);
    bracket.record(*value, job(*value));
    ++found.runs;
  }
  found.limit = bracket.limit();
  return found;
}

TEST(TuneBracket, FindsEveryLimitInThirteenRuns) {
  for (std::int64_t limit = 0; limit <= 4096; ++limit) {
    const auto job = [&](std::int64_t value) {
      return value <= limit ? Answer::passed : Answer::out_of_memory;
    };
    const Searched found = bracketed({"batch", 1, 4096}, job);
    ASSERT_EQ(found.largest, limit == 0 ? -1 : limit);
    ASSERT_EQ(found.limit, limit == 4096 ? TunedCase::Limit::range : TunedCase::Limit::memory);
    ASSERT_LE(found.runs, 13);
    ASSERT_EQ(bracketed({"batch", 3, 5000, 8}, job).largest, limit < 8 ? -1 : limit / 8 * 8);
  }
}

TEST(TuneBracket, AnotherFailureIsNoLimitOfMemory) {
  const auto job = [](std::int64_t fits, std::int64_t breaks) {
    return [=](std::int64_t value) {
      return value >= breaks ? Answer::failed
             : value > fits  ? Answer::out_of_memory
                             : Answer::passed;
    };
  };
  const Searched below = bracketed({"batch", 1, 4096}, job(300, 1000));
  EXPECT_EQ(std::pair(below.largest, below.limit),
            std::pair(std::int64_t{300}, TunedCase::Limit::memory));
  const Searched at = bracketed({"batch", 1, 4096}, job(3000, 1000));
  EXPECT_EQ(std::pair(at.largest, at.limit),
            std::pair(std::int64_t{999}, TunedCase::Limit::failure));
  EXPECT_LE(at.runs, 14);
  EXPECT_EQ(bracketed({"batch", 1, 4096}, job(300, 0)).runs, 2) << "a job that is simply broken";
}

}  // namespace
}  // namespace runbench::test
