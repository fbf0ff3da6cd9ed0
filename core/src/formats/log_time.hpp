#pragma once

#include <cstring>
#include <optional>
#include <string_view>

#include "runbench/plugin/scanner.hpp"

namespace runbench::formats {

/// The last timestamp in `head`, the part of a line before its message. That one is the job's own.
/// Docker, Kubernetes or CI may put another in front, which tells only when the line reached them.
inline std::optional<double> logged_time(std::string_view head) {
  constexpr std::size_t kYear = 4;
  constexpr std::size_t kAfterYear = std::string_view("-00-00 00:00:00").size();
  if (head.size() < kYear + kAfterYear) return std::nullopt;
  std::size_t end = head.size() - kAfterYear + 1;
  while (const void* found = ::memrchr(head.data() + kYear, '-', end - kYear)) {
    end = static_cast<const char*>(found) - head.data();
    if (head[end + 3] != '-') continue;
    if (const auto time = scan::timestamp(head.substr(end - kYear))) return time;
  }
  return std::nullopt;
}

}  // namespace runbench::formats
