#include "fuzz/sandbox.hpp"

#include <sys/syscall.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "formats/files.hpp"
#include "fuzz/targets.hpp"
#include "runbench/plugin/scanner.hpp"
#include "support/seccomp.hpp"

#ifdef RUNBENCH_IS_SANITIZED
#include <sanitizer/common_interface_defs.h>
#endif

namespace runbench::fuzz {
namespace fs = std::filesystem;
namespace {

class TemporaryDirectory {
 public:
  TemporaryDirectory() {
    std::string name = fs::canonical(fs::temp_directory_path()) / "runbench-fuzz-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) throw formats::file_error("create", name);
    path_ = name;
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

const fs::path& sandbox() {
  static const TemporaryDirectory directory;
  return directory.path();
}

/// A sanitizer starts a program to name the frames of its first report, so that is done early.
void start_symbolizer() {
#ifdef RUNBENCH_IS_SANITIZED
  std::array<char, 64> name{};
  __sanitizer_symbolize_pc(__builtin_return_address(0), "%f", name.data(), name.size());
#endif
}

/// From here on the kernel refuses to start a program or to make a socket.
void forbid_programs_and_sockets() {
  require(test::deny_system_calls({SYS_execve, SYS_execveat, SYS_socket}),
          "the kernel takes a seccomp filter");
}

}  // namespace

void enter_sandbox() {
  start_symbolizer();
  forbid_programs_and_sockets();
  fs::current_path(sandbox());
  ::clearenv();
  ::setenv("HOME", sandbox().c_str(), 1);
  ::setenv("PATH", sandbox().c_str(), 1);  // No file there is executable.
  ::setenv("RUNBENCH_PLUGIN_PATH", RUNBENCH_PLUGINS, 1);
  // libFuzzer counts the coverage only of what is loaded before its first input.
  const Registry::Listing listing = registry().list();
  require(!listing.plugins.empty() && listing.problems.empty(), "the bundled plugins load");
}

Registry& registry() {
  static Registry plugins;
  return plugins;
}

void unpack(std::string_view input) {
  constexpr std::string_view kOpening = "==> ";
  constexpr std::string_view kClosing = " <==\n";
  refuse_outside_paths(input);
  for (const fs::directory_entry& entry : fs::directory_iterator(sandbox())) fs::remove_all(entry);
  while (const auto rest = scan::after(input, kOpening)) {
    const std::string_view name = rest->substr(0, rest->find(kClosing));
    if (name == *rest || !formats::stays_inside(name) || name.find('\0') != std::string_view::npos)
      return;
    input = rest->substr(name.size() + kClosing.size());
    const fs::path file = sandbox() / name;
    formats::make_directories(file.parent_path());
    formats::write_new(file, input.substr(0, input.find(kOpening)));
  }
}

void refuse_outside_paths(std::string_view text) {
  bool leads_out = scan::contains(text, "..");
  for (auto at = text.find('/'); at != std::string_view::npos; at = text.find('/', at + 1))
    leads_out |= at == 0 || !(scan::is_word(text[at - 1]) || text[at - 1] == '}');
  if (leads_out) throw Error("the input may name a file outside the sandbox");
}

}  // namespace runbench::fuzz
