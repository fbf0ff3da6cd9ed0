#include "launch/ordering.hpp"

#include <bit>
#include <random>

#include "support/workspace.hpp"

namespace runbench::test {
namespace {

using launch::Packer;

Words start_all(Packer& packer, std::vector<Packer::Grant>& running) {
  Words started;
  while (const auto grant = packer.next()) {
    running.push_back(*grant);
    started.push_back(std::to_string(grant->job) + '@' + std::to_string(grant->first));
  }
  return started;
}

TEST(Packer, FillsAGroupAsSoonAsItIsFree) {
  Packer packer(8, {{1}, {4}, {2}, {4}, {1}, {8}});
  std::vector<Packer::Grant> running;
  EXPECT_THAT(start_all(packer, running), ElementsAre("5@0"));
  packer.release(running[0]);
  EXPECT_THAT(start_all(packer, running), ElementsAre("1@0", "3@4"));
  packer.release(running[2]);
  EXPECT_THAT(start_all(packer, running), ElementsAre("2@4", "0@6", "4@7"));
}

TEST(Packer, SmallJobsFillInButCannotStarveALargeOne) {
  Packer packer(6, {{4, {"a"}}, {4, {"b"}}, {1, {"b"}}, {1}});
  std::vector<Packer::Grant> running;
  EXPECT_THAT(start_all(packer, running), ElementsAre("0@0", "3@4"));
  packer.release(running[0]);
  EXPECT_THAT(start_all(packer, running), ElementsAre("1@0"));
}

void expect_nothing_shared(const std::vector<Packer::Grant>& running,
                           const std::vector<Packer::Demand>& demands, std::size_t pool) {
  std::set<std::string> taken;
  for (const auto& [job, first] : running) {
    const auto& [devices, locks, after] = demands[job];
    EXPECT_EQ(first % std::bit_ceil(devices), 0);
    EXPECT_LE(first + devices, pool);
    Words resources = locks;
    for (std::size_t device = first; device < first + devices; ++device)
      resources.push_back(std::to_string(device));
    for (const std::string& resource : resources)
      EXPECT_TRUE(taken.insert(resource).second) << resource;
  }
}

TEST(Packer, InAnyOrderRunsEachJobOnceAndSharesNothing) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const std::size_t pool = 1 + random() % 16;
    std::vector<Packer::Demand> demands(30);
    for (Packer::Demand& demand : demands)
      demand = {1 + random() % (1 + random() % pool), {"port " + std::to_string(random() % 12)}};

    Packer packer(pool, demands);
    std::vector<Packer::Grant> running;
    std::set<std::size_t> done;
    for (start_all(packer, running); !running.empty(); start_all(packer, running)) {
      expect_nothing_shared(running, demands, pool);
      std::swap(running[random() % running.size()], running.back());
      EXPECT_TRUE(done.insert(running.back().job).second);
      packer.release(running.back());
      running.pop_back();
    }
    EXPECT_EQ(done.size(), demands.size());
  }
}

TEST(Packer, AJobWaitsForThoseItComesAfterWithoutHoldingItsLocks) {
  Packer packer(4, {{2, {"pod"}, {1}}, {1, {"pod"}}});
  const auto first = packer.next();
  ASSERT_TRUE(first);
  EXPECT_EQ(first->job, 1);
  EXPECT_FALSE(packer.next());
  packer.release(*first);
  EXPECT_EQ(packer.next().value().job, 0);
}

}  // namespace
}  // namespace runbench::test
