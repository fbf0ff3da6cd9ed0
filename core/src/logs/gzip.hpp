#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "logs/byte_stream.hpp"

namespace runbench::logs {

inline bool is_gzip(std::string_view head) { return head.starts_with("\x1f\x8b"); }

/// The contents of one gzip archive, or of several that were concatenated. One that is cut short
/// gives what it holds, and a warning. Reading a damaged one throws, since its text may be wrong.
std::unique_ptr<ByteStream> gunzipped(std::unique_ptr<ByteStream> archive, std::string name);

}  // namespace runbench::logs
