#include "system/installation.hpp"

#include <dlfcn.h>

namespace runbench::system {
namespace fs = std::filesystem;
namespace {

fs::path locate() noexcept {
  static const char symbol = 0;
  Dl_info library{};
  ::dladdr(&symbol, &library);
  std::error_code ignored;
  return fs::canonical(library.dli_fname, ignored).parent_path() / "runbench";
}

// This is computed at load time, because the library's path may be relative and the program may
// change its working directory later.
const fs::path kPrivateDirectory = locate();

}  // namespace

const fs::path& private_directory() { return kPrivateDirectory; }

}  // namespace runbench::system
