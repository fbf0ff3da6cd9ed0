// Runs the built program as a user would, in a directory of the test's own.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "runbench/plugin/value.hpp"

namespace runbench {

void PrintTo(const Value& value, std::ostream* out);  // NOLINT(*-naming): GoogleTest names it.

namespace test {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

/// Returns the Python that has the tests' packages.
std::string test_python();

fs::path source_path(const fs::path& relative);
fs::path build_path(const fs::path& relative);

/// A folder of real logs and configurations, from $RUNBENCH_CORPUS or else ../shared/corpus.
/// It may be absent, in which case its tests skip.
fs::path corpus_path(const fs::path& relative);

/// The scalars of a list, as text.
Words texts(const Value& list);
/// One member of each map in a list, as text: `column(results["cases"], "status")`.
Words column(const Value& list, const std::string& key);
Words operator+(Words head, const Words& tail);

struct Finished {
  int code = 0;  ///< 128 + n for signal n.
  std::string out;
  std::string err;

  Value json() const;
};

/// A process that the test started. It is killed if the test ends first.
class Running {
 public:
  Running(pid_t pid, fs::path streams) : pid_(pid), streams_(std::move(streams)) {}
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running();

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  Finished wait();

 private:
  pid_t pid_;
  fs::path streams_;
};

/// Polls for up to a minute. Tests wait on events, never on the clock.
[[nodiscard]] bool eventually(const std::function<bool()>& holds);

bool is_alive(pid_t pid);

/// A fresh working directory, and an environment that holds only HOME, `env` and a PATH that starts
/// with the directory's `bin`. There `nvidia-smi` fails until a test replaces it, so that a
/// machine's real GPUs change nothing.
class Workspace : public ::testing::Test {
 protected:
  Workspace();
  ~Workspace() override;

  fs::path path(const fs::path& relative = "") const;
  /// Creates parent directories, and makes a file that starts with `#!` executable.
  fs::path write(const fs::path& relative, const std::string& text) const;
  std::string read(const fs::path& relative) const;
  Value read_json(const fs::path& relative) const;

  Running start(const Words& argv, const std::string& input = "");
  Finished execute(const Words& argv, const std::string& input = "");
  Running start_runbench(const Words& arguments);
  Finished runbench(const Words& arguments, const std::string& input = "");

  /// The output of `runbench VERB --format json ...`, which must exit with `code`.
  Value json_of(Words arguments, int code = 0);
  /// Standard error of a call that must be refused as bad input.
  std::string refusal(const Words& arguments);
  /// The result of the only run that `parse` finds in this text.
  Value parse_log(const std::string& log, const Words& arguments = {});

  /// Checks a YAML or JSON document against `schemas/<name>.schema.json`.
  ::testing::AssertionResult fits_schema(const std::string& name, const std::string& document);

  Variables env;

 private:
  fs::path root_;
  int started_ = 0;
};

}  // namespace test
}  // namespace runbench
