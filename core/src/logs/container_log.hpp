// Container runtimes store a container's output as records: Docker in JSON, and containerd and
// CRI-O under Kubernetes in the CRI format. Both split a long line over several records.
#pragma once

#include <memory>

#include "logs/byte_stream.hpp"

namespace runbench::logs {

/// Returns the container's output if the stream holds such records, and otherwise the stream.
/// Damaged Docker records are skipped with a warning. A line of a CRI log keeps the prefix of its
/// first record, because that may be the only timestamp in the log.
std::unique_ptr<ByteStream> unwrap_container_log(std::unique_ptr<ByteStream> stream);

}  // namespace runbench::logs
