#include "launch/free_port.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include "formats/files.hpp"

namespace runbench::launch {

int free_port() {
  const formats::Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (::bind(socket.get(), generic, size) != 0 ||
      ::getsockname(socket.get(), generic, &size) != 0) {
    throw formats::file_error("find", "a free port");
  }
  return ntohs(address.sin_port);
}

}  // namespace runbench::launch
