// Each fault, in each command that starts jobs.
#include <unistd.h>

#include <csignal>

#include "cli/repositories.hpp"

namespace runbench::test {
namespace {

struct CommandCase {
  std::string name;
  Words call;
  std::size_t runs;
  std::size_t unlucky_run;  ///< For `bisect`, one in a commit between the ends.
  int code;
  std::string conclusion;
  Words resume{"resume", "out"};
};

void PrintTo(const CommandCase& command, std::ostream* out) {  // NOLINT(*-naming)
  *out << command.name;
}  // NOLINT(*-naming)

std::vector<CommandCase> commands() {
  const std::string suite = "repo/suite.yaml";
  const Words run{"run", suite, "--matrix", "n=1,2,3,4"};
  const Words tune{"tune", suite, "--max", "n=1..16"};
  return {
      {"run", run, 4, 2, 0, "4 ok"},
      {"pack", run + Words{"--pack", "--devices", "0,1", "--gpus", "1"}, 4, 2, 0, "4 ok"},
      {"ab", {"ab", suite, "main~2", "main", "--set", "n=1"}, 6, 4, 1, "REGRESSION"},
      {"bisect", {"bisect", suite, "main~2", "main", "--set", "n=1"}, 12, 8, 1, "first bad commit"},
      {"tune", tune, 4, 3, 0, "passed is 11; 12 ran out", tune + Words{"--reuse", "--out", "out"}},
  };
}

class EachCommand : public Repositories, public ::testing::WithParamInterface<CommandCase> {
 protected:
  EachCommand() {
    env["HOME"] = path();
    env["RUNBENCH_PLUGIN_PATH"] = build_path("tests");
    write("repo/suite.yaml", R"(plugin: command
cwd: .
setup: [sh -n train.sh]
options:
  command: [sh, train.sh, '{n}']
  parser: faulty
  metrics: {throughput: 'tps: (\S+)'}
)");
    for (const char* speed : {"100", "80", "80"}) {
      commit(std::string("echo $$ >> ~/pids; echo score: 1; echo tps: ") + speed +
             "\n[ $(sed -n ${UNLUCKY}p ~/pids)x != $$x ] || . ~/mishap.sh"
             "\n[ $1 -le 11 ] || { echo CUDA out of memory; exit 1; }");
    }
    env["UNLUCKY"] = std::to_string(GetParam().unlucky_run);
  }

  /// One job does `mishap`, with its directory in $run. runbench is started by a shell that first
  /// does `prelude`, and with no right to pass over permissions even if the tests have it.
  Finished suffer(const std::string& mishap, const std::string& prelude = ":") {
    write("mishap.sh",
          "log=$(cut -d '' -f2 /proc/$PPID/cmdline)\n"  // The supervisor's first argument.
          "run=$(dirname $log); runbench=$(cat ~/runbench.pid)\n" +
              mishap + '\n');
    const Words plain_user{"setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"};
    return execute((::geteuid() == 0 ? plain_user : Words()) +
                   Words{"sh", "-c", "echo $$ > runbench.pid; " + prelude + "; exec \"$@\"", "sh",
                         build_path("bin/runbench")} +
                   GetParam().call + Words{"--out", "out"});
  }

  std::vector<fs::path> files_named(const std::string& name) const {
    std::vector<fs::path> files;
    for (const fs::path& file : fs::recursive_directory_iterator(path("out"))) {
      if (file.filename() == name) files.push_back(file);
    }
    return files;
  }

  /// It must reach the usual conclusion, change no stored result, and leave no process.
  void expect_to_go_on(std::size_t runs_done_again) {
    std::map<fs::path, std::string> stored;
    for (const fs::path& file : files_named("result.json")) {
      if (read(file).ends_with("}\n")) stored[file] = read(file);
    }
    const CommandCase& command = GetParam();
    const Finished finished = runbench(command.resume);
    EXPECT_EQ(finished.code, command.code) << finished.err;
    EXPECT_THAT(finished.out, HasSubstr(command.conclusion));
    for (const auto& [file, text] : stored) EXPECT_EQ(read(file), text) << file;
    EXPECT_THAT(lines("pids").size(), AllOf(::testing::Ge(command.runs + runs_done_again),
                                            ::testing::Le(command.runs + runs_done_again + spare)));
    EXPECT_THAT(survivors("pids"), IsEmpty());
  }

  void expect_abort(const Finished& finished, const std::string& cause) const {
    EXPECT_EQ(finished.code, 3);
    EXPECT_THAT(finished.err, AllOf(HasSubstr(cause), HasSubstr("finished runs are kept")));
  }

  /// For a fault that also strikes the job beside the unlucky one, if one happens to be there.
  void neighbour_may_be_hit() { spare = GetParam().name == "pack" ? 1 : 0; }

  std::size_t spare = 0;
};

INSTANTIATE_TEST_SUITE_P(Faults, EachCommand, ::testing::ValuesIn(commands()));

TEST_P(EachCommand, SurvivesBeingKilled) {
  neighbour_may_be_hit();
  EXPECT_EQ(suffer("kill -9 $runbench; exec sleep 600").code, 128 + SIGKILL);
  expect_to_go_on(1);
}

TEST_P(EachCommand, SurvivesAHangUp) {
  neighbour_may_be_hit();
  const Finished finished = suffer("kill -HUP $runbench; exec sleep 600");
  EXPECT_EQ(finished.code, 128 + SIGHUP);
  EXPECT_THAT(finished.out, ::testing::AnyOf(HasSubstr("resume"), HasSubstr("--reuse")));
  expect_to_go_on(1);
}

TEST_P(EachCommand, SurvivesTheDeathOfASupervisor) {
  const Finished finished =
      suffer("kill -9 $(cut -d' ' -f4 /proc/$PPID/stat) $PPID; exec sleep 600");
  EXPECT_NE(finished.code, 0);
  EXPECT_THAT(finished.out, ::testing::AnyOf(HasSubstr("resume"), HasSubstr("--reuse")));
  expect_to_go_on(1);
}

TEST_P(EachCommand, SurvivesAFullDisk) {
  expect_abort(suffer("ln -s /dev/full $run/result.json; echo $run > ~/unlucky"),
               "result.json': No space");
  fs::remove(lines("unlucky").at(0) + "/result.json");
  expect_to_go_on(0);
}

TEST_P(EachCommand, SurvivesAReadOnlyDirectory) {
  neighbour_may_be_hit();
  expect_abort(suffer("find ~/out -type d -exec chmod a-w {} +"), "Permission denied");
  execute({"chmod", "-R", "u+w", "out"});
  expect_to_go_on(1);
}

TEST_P(EachCommand, SurvivesAVanishedDirectory) {
  expect_abort(suffer("mv ~/out ~/moved"), "out' was moved or deleted");
  ASSERT_FALSE(fs::exists(path("out")));
  fs::rename(path("moved"), path("out"));
  expect_to_go_on(0);
}

TEST_P(EachCommand, SurvivesAClosedStandardOutput) {
  const Finished finished = suffer(":", "exec >&-");
  EXPECT_EQ(finished.code, 3);
  EXPECT_THAT(finished.err, HasSubstr("cannot write 'standard output'"));
  EXPECT_EQ(lines("pids").size(), GetParam().runs);
  expect_to_go_on(0);
}

TEST_P(EachCommand, SurvivesDamageToEveryResult) {
  suffer(":");
  for (const char* name : {"result.json", "results.json", "comparison.json", "tuning.json"}) {
    for (const fs::path& file : files_named(name)) fs::resize_file(file, 20);
  }
  expect_to_go_on(0);
}

TEST_P(EachCommand, SurvivesAPluginsCrash) {
  neighbour_may_be_hit();
  // The line has no end, so the parser gets it only once the job has finished.
  const Finished finished =
      suffer("printf 'fatal line'; echo $run > ~/unlucky; [ $1 -gt 11 ] || exit 0",
             "export FAULT='fatal line'");
  EXPECT_EQ(finished.code, 128 + SIGILL);
  EXPECT_THAT(finished.err, AllOf(HasSubstr("crashed"), HasSubstr("runbench resume")));
  EXPECT_THAT(read(lines("unlucky").at(0) + "/train.log"), HasSubstr("fatal line"));
  expect_to_go_on(0);
}

}  // namespace
}  // namespace runbench::test
