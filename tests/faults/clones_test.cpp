// Faults while a search checks out a commit.
#include <csignal>

#include "cli/repositories.hpp"

namespace runbench::test {
namespace {

class Cloning : public Repositories {
 protected:
  Cloning() {
    env["HOME"] = path();
    commit(at_speed(100));
    middle_ = commit(at_speed(80), "guilty").substr(0, 12);
    commit(at_speed(80));
  }

  /// Bisects with a git that does `mishap`, once, in place of checking a commit out into `tree`.
  Finished bisect_with(const std::string& tree, const std::string& mishap) {
    write("bin/git", "#!/bin/sh\ncase \"$*\" in */trees/" + tree +
                         "\\ checkout\\ *) rm ~/bin/git; " + mishap + " ;; esac\n" +
                         "PATH=${PATH#*:} exec git \"$@\"\n");
    return execute(
        Words{"sh", "-c", "echo $$ > runbench.pid; exec \"$@\"", "sh", build_path("bin/runbench")} +
        call_);
  }

  void expect_to_find_it(const Words& call) {
    EXPECT_THAT(column(json_of(call, 1)["suspects"], "subject"), ElementsAre("guilty"));
    EXPECT_THAT(survivors("pids"), IsEmpty());
  }

  static constexpr const char* kKill =
      "echo $$ > ~/pids; kill -9 $(cat ~/runbench.pid); exec sleep 600";
  const Words call_{"bisect", "repo/suite.yaml", "main~2", "main", "--out", "out"};
  std::string middle_;
};

TEST_F(Cloning, AFullDiskIsNotBlamedOnTheCommit) {
  const Finished finished = bisect_with(middle_, "exec cp ~/repo/train.sh /dev/full");
  EXPECT_EQ(finished.code, 3);
  EXPECT_THAT(finished.err, AllOf(HasSubstr("No space"), HasSubstr("runbench resume")));
  expect_to_find_it({"resume", "out"});
}

TEST_F(Cloning, GitDoesNotOutliveRunbench) {
  EXPECT_EQ(bisect_with(middle_, kKill).code, 128 + SIGKILL);
  expect_to_find_it({"resume", "out"});
}

TEST_F(Cloning, ASearchKilledBeforeItBeganCanStartAgainInItsPlace) {
  EXPECT_EQ(bisect_with("*", kKill).code, 128 + SIGKILL);
  expect_to_find_it(call_);
}

}  // namespace
}  // namespace runbench::test
