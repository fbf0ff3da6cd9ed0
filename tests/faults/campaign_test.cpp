// kill -9 at random moments of sweeps, each followed by `resume`. $RUNBENCH_KILLS says how often,
// and $RUNBENCH_SEED seeds the moments.
#include <chrono>
#include <csignal>
#include <fstream>
#include <iostream>
#include <random>
#include <set>
#include <thread>

#include "cli/shell_jobs.hpp"

namespace runbench::test {
namespace {

using Pids = std::vector<pid_t>;

int setting(const char* variable, int otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoi(text) : otherwise;
}

/// Those after `first` whose file of that name in /proc holds the text.
Pids processes_with(const std::string& file, const std::string& text, pid_t first = 0) {
  Pids found;
  for (const fs::path& process : fs::directory_iterator("/proc")) {
    const auto pid = static_cast<pid_t>(std::strtol(process.filename().c_str(), nullptr, 10));
    if (pid <= first) continue;
    std::string content;
    std::getline(std::ifstream(process / file), content, '\1');
    if (content.find(text) != std::string::npos) found.push_back(pid);
  }
  return found;
}

/// Waits for the next one. 0 if the parent ends first.
pid_t supervisor_under(pid_t parent) {
  const std::string mark = "\nPPid:\t" + std::to_string(parent) + '\n';
  while (parent != 0 && is_alive(parent)) {
    for (const pid_t child : processes_with("status", mark, parent)) {
      std::error_code gone;
      const fs::path program = fs::read_symlink("/proc/" + std::to_string(child) + "/exe", gone);
      if (program.filename() == "runbench-supervisor") return child;
    }
  }
  return 0;
}

enum class Victim { runbench, guard, runner, both, all_three };

class Campaign : public ShellJobs {
 protected:
  void kill_repeatedly(const std::vector<Victim>& victims) {
    const int wanted = setting("RUNBENCH_KILLS", 12);
    const auto start = std::chrono::steady_clock::now();
    ASSERT_EQ(runbench(next_call()).code, 0);
    span_ = std::chrono::steady_clock::now() - start;
    audit_sweep();

    int kills = 0;
    while (!HasFailure() && (kills < wanted || fs::exists(path("out")))) {
      Running session = start_runbench(next_call());
      const Victim victim = victims[static_cast<std::size_t>(kills) % victims.size()];
      const bool was_hit = kills < wanted && strike(session, victim);
      const Finished finished = session.wait();
      kills += was_hit ? 1 : 0;
      may_lack_record_ |= was_hit && victim >= Victim::both;
      ASSERT_TRUE(was_hit || finished.code == 0) << finished.err;
      note_results();
      if (finished.code == 0) audit_sweep();
    }
    std::cout << kills << " kills in " << sweeps_ - 1 << " sweeps; " << unrecorded_
              << " jobs ended with no supervisor left to record it\n";
  }

 private:
  static constexpr std::size_t kCases = 8;
  static constexpr std::chrono::milliseconds kJobLength{10};

  Words next_call() const {
    if (fs::exists(path("out/sweep.json"))) return {"resume", "out"};
    Words call = job("", {"--matrix", "i=0,1,2,3,4,5,6,7", "--grace", "1s"});
    call.resize(call.size() - 2);
    return call + Words{build_path("tests/ledger_job"), "{i}", std::to_string(kJobLength.count()),
                        "{run_dir}/pid"};
  }

  void sleep_up_to(std::chrono::duration<double> longest) {
    std::this_thread::sleep_for(longest * std::uniform_real_distribution()(random_));
  }

  /// At a moment of the sweep, and for a supervisor, of the next job. False if it was too late.
  bool strike(const Running& session, Victim victim) {
    sleep_up_to(span_);
    Pids pids{session.pid()};
    if (victim != Victim::runbench) {
      const pid_t guard = supervisor_under(session.pid());
      const pid_t runner = supervisor_under(guard);
      if (runner == 0) return false;
      if (victim != Victim::all_three) pids.clear();
      if (victim != Victim::runner) pids.push_back(guard);
      if (victim != Victim::guard) pids.push_back(runner);
      std::ranges::shuffle(pids, random_);
      sleep_up_to(kJobLength);
    }
    if (!std::ranges::all_of(pids, is_alive)) return false;
    for (const pid_t pid : pids) ::kill(pid, SIGKILL);
    return true;
  }

  static std::string runs_of(std::size_t i) { return "out/runs/i=" + std::to_string(i); }

  void note_results() {
    std::error_code none;
    for (const fs::path& file : fs::recursive_directory_iterator(path("out/runs"), none)) {
      if (file.filename() == "result.json") stored_.emplace(file, read(file));
    }
  }

  /// For each case, the pids of its jobs that exited with 0.
  std::map<std::string, std::set<std::string>> finished_jobs() const {
    std::map<std::string, std::set<std::string>> finished;
    for (const std::string& line : lines("ledger")) {
      const Words words = formats::split_list(line, " ");
      EXPECT_NE(words.at(2), "overlaps") << "a process of an earlier job was still there";
      if (words[2] == "done") finished[words[0]].insert(words[1]);
      if (words[2] == "signalled") finished[words[0]].erase(words[1]);
    }
    return finished;
  }

  /// The one loss that cannot be prevented: nobody was left to learn how these jobs ended.
  void excuse_unrecorded(std::size_t i, std::set<std::string>& finished) {
    for (const fs::path& run : fs::directory_iterator(path(runs_of(i)))) {
      if (fs::exists(run / "train.exit.json")) continue;
      for (const std::string& pid : lines(run / "output/pid")) unrecorded_ += finished.erase(pid);
    }
  }

  void audit_sweep() {
    for (const auto& [file, text] : std::exchange(stored_, {})) EXPECT_EQ(read(file), text) << file;
    const Value results = read_json("out/results.json");
    auto finished = finished_jobs();
    for (std::size_t i = 0; i < kCases; ++i) {
      std::set<std::string>& pids = finished[std::to_string(i)];
      if (may_lack_record_) excuse_unrecorded(i, pids);
      EXPECT_THAT(pids, ElementsAre(run_of(results, i)["metrics"]["throughput"]["value"].text()))
          << "case " << i << " must finish once, and that job's figure must be its result";
    }
    EXPECT_TRUE(eventually([&] { return processes_with("environ", path("bin")).empty(); }));
    may_lack_record_ = false;
    ++sweeps_;
    fs::remove_all(path("out"));
    fs::remove(path("ledger"));
  }

  std::mt19937 random_{static_cast<unsigned>(setting("RUNBENCH_SEED", 1))};
  std::chrono::duration<double> span_{};
  std::map<fs::path, std::string> stored_;  ///< Each result.json, as it was first seen.
  bool may_lack_record_ = false;
  std::size_t unrecorded_ = 0;
  int sweeps_ = 0;
};

TEST_F(Campaign, KillsRunbench) { kill_repeatedly({Victim::runbench}); }

TEST_F(Campaign, KillsTheSupervisor) {
  kill_repeatedly({Victim::guard, Victim::runner, Victim::both, Victim::all_three});
}

}  // namespace
}  // namespace runbench::test
