#include "system/git.hpp"

#include "system/process.hpp"

namespace runbench::system {

Environment git_environment() {
  Environment env = current_environment();
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"})
    env.erase(name);
  return env;
}

std::optional<std::string> ask_git(const std::filesystem::path& directory,
                                   std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"git", "--no-optional-locks", "-C", directory});
  auto answer = capture(std::move(arguments), git_environment(), std::chrono::minutes(10));
  if (answer && answer->ends_with('\n')) answer->pop_back();
  return answer;
}

}  // namespace runbench::system
