#include "remote_probe.hpp"

#include <poll.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "runbench/plugin/detail/wire.hpp"
#include "system/job_exit.hpp"
#include "system/probe_names.hpp"

namespace runbench::supervisor {
namespace {

namespace fs = std::filesystem;

/// A pipe that is ready for writing takes 4096 bytes, and a piece grows when it is escaped.
constexpr std::streamsize kPieceBytes = 2048;

bool is_output_ready() {
  pollfd output{STDOUT_FILENO, POLLOUT, 0};
  return ::poll(&output, 1, 0) > 0;
}

/// Each piece begins a new line, because a login may have printed a part of one.
bool send_piece(const system::ProbePiece& piece) {
  return ::dprintf(STDOUT_FILENO, "\n%s%s\n", system::kProbePieceMark,
                   detail::to_wire(detail::encode(piece)).c_str()) > 0;
}

}  // namespace

RemoteProbe::RemoteProbe(const std::map<std::string, std::string>& hook) {
  if (hook.empty()) return;
  std::error_code ignored;
  std::string path = fs::absolute(fs::temp_directory_path(ignored), ignored) / "runbench-XXXXXX";
  bool is_written = ::mkdtemp(path.data()) != nullptr;
  if (is_written) directory_ = path;
  for (const auto& [name, text] : hook)
    is_written = is_written && std::ofstream(directory_ / name) << text << std::flush;
  if (!is_written) {
    send_piece({system::kProbeOffMarker, 0, "it could not write to the host's " + path});
    return;
  }
  if (const char* others = std::getenv("PYTHONPATH"); others != nullptr && *others != '\0')
    path.append(":").append(others);
  ::setenv("PYTHONPATH", path.c_str(), 1);
  ::setenv(system::kProbeDirectory, (directory_ / system::kProbeFolder).c_str(), 1);
}

void RemoteProbe::send(bool may_wait) {
  if (directory_.empty()) return;
  std::error_code error;
  for (fs::directory_iterator file(directory_ / system::kProbeFolder, error), end;
       !error && file != end; file.increment(error)) {
    const std::string name = file->path().filename();
    std::ifstream stream(file->path(), std::ios::binary);
    while (may_wait || is_output_ready()) {
      const auto [sent, is_new] = sent_.try_emplace(name);
      std::string bytes(kPieceBytes, '\0');
      bytes.resize(static_cast<std::size_t>(
          stream.seekg(sent->second).read(bytes.data(), kPieceBytes).gcount()));
      if (bytes.empty() && !is_new) break;  // An empty file is sent too, since it may be a marker.
      if (!send_piece({name, sent->second, bytes})) return;
      sent->second += std::ssize(bytes);
    }
  }
}

void RemoteProbe::finish() {
  send(true);
  std::error_code ignored;
  if (!directory_.empty()) fs::remove_all(directory_, ignored);
}

}  // namespace runbench::supervisor
