#include "system/unique_token.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdint>

#include "formats/files.hpp"

namespace runbench::system {

std::string unique_token() {
  std::uint64_t bits = 0;
  if (::getentropy(&bits, sizeof bits) != 0) throw formats::file_error("read", "random bytes");
  return fmt::format("{:016x}", bits);
}

}  // namespace runbench::system
