// What is derived from --help: bash completion and the man page.
#include "formats/text.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

class Help : public Workspace {
 protected:
  Help() { env["PATH"] += ':' + build_path("bin").string(); }

  Words completions(const std::string& line) {
    const Finished finished =
        execute({"bash", "-c",
                 R"(. "$0"; COMP_LINE=$1 COMP_POINT=${#1}; word=${1##*[ =]}
            _runbench runbench "$word"; printf '%s\n' "${COMPREPLY[@]}")",
                 source_path("apps/help/completion.bash"), "runbench " + line});
    EXPECT_EQ(finished.err, "") << line;
    return formats::split_list(finished.out, "\n");
  }

  Words commands() {
    const std::string help = runbench({"--help"}).out;
    const std::size_t start = help.find("Commands:");
    return first_words(help.substr(start, help.find("\n\n", start) - start), "  ");
  }
  Words flags(const std::string& command) {
    return first_words(runbench({command, "--help"}).out, "  --");
  }

  static Words first_words(const std::string& text, const std::string& lead) {
    Words words;
    for (const std::string& line : formats::split(text, "\n")) {
      if (line.starts_with(lead)) words.push_back(formats::split_list(line, " ").front());
    }
    return words;
  }
};

TEST_F(Help, EveryFlagAndOptionIsDescribedInSentences) {
  std::vector<Words> calls;
  for (const std::string& command : commands()) calls.push_back({command, "--help"});
  for (const char* plugin : {"command", "fms", "graphcore", "mindspeed", "tft", "torchtitan"})
    calls.push_back({"--plugin", plugin, "--help"});
  for (const Words& call : calls) {
    const std::string unwrapped =
        formats::replaced(runbench(call).out, '\n' + std::string(28, ' '), "  ");
    for (const std::string& line : formats::split(unwrapped, "\n")) {
      if (!line.starts_with("  -")) continue;
      EXPECT_THAT(line, ::testing::MatchesRegex("  -[^ ]+( [^ ]+)*  +[A-Z].*\\."));
    }
  }
}

TEST_F(Help, CompletionKnowsEveryCommandAndFlag) {
  ASSERT_THAT(commands(), Contains("compare"));
  EXPECT_EQ(completions(""), commands());
  for (const std::string& command : commands())
    EXPECT_THAT(completions(command + " --"), ::testing::IsSupersetOf(flags(command))) << command;
}

TEST_F(Help, CompletionFollowsTheCommandLine) {
  write("sweep.yaml", "plugin: command\n");
  write("stored/x.log", "");
  write("runs/batch=16/train.log", "");
  write("stone.txt", "");
  const std::vector<std::pair<std::string, Words>> rows{
      {"comp", {"compare"}},
      {"sw", {"sweep.yaml"}},
      {"sto", {"stored"}},
      {"plugins ", {"new", "check"}},
      {"plugins new --o", {"--out"}},
      {"--plugin t", {"tft", "torchtitan", "trackers"}},
      {"parse --plugin=to", {"torchtitan"}},
      {"--plugin torchtitan --rec", {"--recipe"}},
      {"--plugin=torchtitan --recipe bf16,ten", {"bf16,tensorwise"}},
      {"run sweep.yaml --done", {"--done-pattern"}},
      {"--done", {}},
      {"--plugin absent --repe", {"--repeat"}},
      {"report x --format js", {"json"}},
      {"sweep.yaml --executor ", {"local", "slurm"}},
      {"report x --report js", {"json="}},
      {"report x --report csv=ston", {"stone.txt"}},
      {"report x -o ston", {"stone.txt"}},
      {"--plugin fms --format fms-b", {"fms-benchmarks"}},
      {"sweep.yaml --out sto", {"stored"}},
      {"parse runs/batch=1", {"16/"}},
      {"parse runs/batch=16/t", {"16/train.log"}},
      {"sweep.yaml --repeat ", {}},
      {"sweep.yaml --pack ston", {"stone.txt"}},
      {"sweep.yaml -- --repe", {}},
  };
  for (const auto& [line, wanted] : rows) EXPECT_EQ(completions(line), wanted) << line;
  EXPECT_FALSE(fs::exists(path("runbench-results")));
}

TEST_F(Help, TheManPageHasEveryCommandFlagAndExitCode) {
  const std::string page =
      formats::replaced(read(build_path("share/man/man1/runbench.1")), "\\-", "-");
  for (const std::string& command : commands()) {
    EXPECT_THAT(page, HasSubstr(".SS " + command + '\n'));
    for (const std::string& flag : flags(command)) EXPECT_THAT(page, HasSubstr("\\fB" + flag));
  }
  EXPECT_THAT(page, AllOf(HasSubstr(".SS plugins check\n"),
                          HasSubstr("\\fB1\\fR\nThere is a regression.\n"),
                          HasSubstr("\\fBcommand\\fR\n")));
}

}  // namespace
}  // namespace runbench::test
