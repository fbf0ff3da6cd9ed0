#pragma once

#include <filesystem>
#include <memory>

#include "formats/files.hpp"
#include "logs/byte_stream.hpp"

namespace runbench::logs {

/// Returns the contents of a file that is plain, or compressed with gzip, xz, zstd or bzip2 in one
/// or more members. An archive that is cut short gives what it holds, with a warning. Reading a
/// damaged archive throws, because its text may be wrong.
std::unique_ptr<ByteStream> decompressed(const formats::Descriptor& file,
                                         const std::filesystem::path& path);

}  // namespace runbench::logs
