#include "support/workspace.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "formats/files.hpp"
#include "formats/json.hpp"
#include "support/directories.hpp"

namespace runbench {

void PrintTo(const Value& value, std::ostream* out) {  // NOLINT(*-naming)
  *out << formats::to_json(value);
}

namespace test {
namespace {

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

fs::path make_temporary_directory() {
  std::string name = fs::canonical(fs::temp_directory_path()) / "runbench-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw formats::file_error("create", name);
  return name;
}

}  // namespace

std::string test_python() { return kPython; }
fs::path source_path(const fs::path& relative) { return kSourceDirectory / relative; }
fs::path build_path(const fs::path& relative) { return kBuildDirectory / relative; }

fs::path corpus_path(const fs::path& relative) {
  const char* chosen = std::getenv("RUNBENCH_CORPUS");
  return fs::weakly_canonical(chosen != nullptr ? chosen : source_path("../shared/corpus")) /
         relative;
}

Words texts(const Value& list) {
  Words words;
  for (const Value& item : list.list()) words.push_back(item.text());
  return words;
}

Words column(const Value& list, const std::string& key) {
  Words words;
  for (const Value& item : list.list()) words.push_back(item[key].text());
  return words;
}

Words operator+(Words head, const Words& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

Value Finished::json() const { return formats::parse_json(out, "standard output"); }

Running::~Running() {
  if (pid_ <= 0) return;
  signal(SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void Running::signal(int number) const {
  if (pid_ > 0) ::kill(pid_, number);
}

Finished Running::wait() {
  int status = 0;
  ::waitpid(std::exchange(pid_, -1), &status, 0);
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
          formats::read_text(streams_ / "out"), formats::read_text(streams_ / "err")};
}

bool eventually(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

bool is_alive(pid_t pid) {
  std::string stat;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), stat);
  return !stat.empty() && stat.find(") Z ") == std::string::npos;
}

Workspace::Workspace() : root_(make_temporary_directory()) {
  env = {{"HOME", root_},
         {"PATH",
          path("bin").string() + ':' + fs::path(kPython).parent_path().string() + ":/usr/bin:/bin"},
         {"RUNBENCH_DEVICE_LOCK", root_ / "devices.lock"}};
  for (const char* tool : {"nvidia-smi", "amd-smi", "rocm-smi", "xpu-smi"})
    write(fs::path("bin") / tool, "#!/bin/sh\nexit 9\n");
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

fs::path Workspace::path(const fs::path& relative) const {
  return relative.empty() ? root_ / "here" : root_ / "here" / relative;
}

fs::path Workspace::write(const fs::path& relative, const std::string& text) const {
  fs::create_directories(path(relative).parent_path());
  fs::remove(path(relative));
  formats::write_new(path(relative), text, text.starts_with("#!"));
  return path(relative);
}

std::string Workspace::read(const fs::path& relative) const {
  return formats::read_text(path(relative));
}

Value Workspace::read_json(const fs::path& relative) const {
  return formats::read_json(path(relative));
}

Running Workspace::start(const Words& argv, const std::string& input) {
  const fs::path streams = root_ / ("streams-" + std::to_string(++started_));
  write(streams / "in", input);
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, 0, (streams / "in").c_str(), O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&files, 1, (streams / "out").c_str(), O_WRONLY | O_CREAT,
                                     0600);
  ::posix_spawn_file_actions_addopen(&files, 2, (streams / "err").c_str(), O_WRONLY | O_CREAT,
                                     0600);

  Words words = argv;
  Words variables;
  for (const auto& [name, value] : env) variables.push_back(name + '=' + value);
  pid_t pid = 0;
  // posix_spawn can change the child's directory only from glibc 2.29, and RHEL 8 has 2.28.
  const fs::path own_directory = fs::current_path();
  fs::current_path(path());
  const int error = ::posix_spawnp(&pid, argv.front().c_str(), &files, nullptr,
                                   pointers_to(words).data(), pointers_to(variables).data());
  fs::current_path(own_directory);
  ::posix_spawn_file_actions_destroy(&files);
  errno = error;
  if (pid == 0) throw formats::file_error("start", argv.front());
  return {pid, streams};
}

Finished Workspace::execute(const Words& argv, const std::string& input) {
  return start(argv, input).wait();
}

Running Workspace::start_runbench(const Words& arguments) {
  return start(Words{build_path("bin/runbench")} + arguments);
}

Finished Workspace::runbench(const Words& arguments, const std::string& input) {
  return execute(Words{build_path("bin/runbench")} + arguments, input);
}

Value Workspace::json_of(Words arguments, int code) {
  arguments.insert(arguments.begin() + 1, {"--format", "json"});
  const Finished finished = runbench(arguments);
  EXPECT_EQ(finished.code, code) << finished.err;
  return finished.json();
}

std::string Workspace::refusal(const Words& arguments) {
  const Finished finished = runbench(arguments);
  EXPECT_EQ(finished.code, 2) << finished.err;
  EXPECT_EQ(finished.out, "");
  return finished.err;
}

Value Workspace::parse_log(const std::string& log, const Words& arguments) {
  const Finished finished = runbench(Words{"parse", "--format", "json", "-"} + arguments, log);
  EXPECT_NE(finished.code, 2) << finished.err;
  return finished.json()["cases"].list().at(0)["runs"].list().at(0);
}

::testing::AssertionResult Workspace::fits_schema(const std::string& name,
                                                  const std::string& document) {
  const Finished check = execute({test_python(), source_path("tests/support/check_schema.py"),
                                  source_path("schemas/" + name + ".schema.json")},
                                 document);
  return check.code == 0 ? ::testing::AssertionSuccess()
                         : ::testing::AssertionFailure() << check.err;
}

}  // namespace test
}  // namespace runbench
