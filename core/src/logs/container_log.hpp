// The files in which container runtimes keep a container's output: Docker's JSON records, and the
// CRI records of containerd and CRI-O under Kubernetes. Both split a long line over several
// records.
#pragma once

#include <memory>

#include "logs/byte_stream.hpp"

namespace runbench::logs {

/// Whether the stream starts with Docker's records. It consumes nothing.
bool is_docker_log(ByteStream& stream);

/// The container's output, as `docker logs` prints it. Damaged records are skipped with a warning.
std::unique_ptr<ByteStream> docker_output(std::unique_ptr<ByteStream> records);

/// Whether there is a CRI record near the start of the stream. It consumes nothing.
bool is_cri_log(ByteStream& stream);

/// The same records, with those of each line joined into one. The line keeps its first record's
/// prefix, since that may be the only timestamp that the log has.
std::unique_ptr<ByteStream> joined_cri_records(std::unique_ptr<ByteStream> records);

}  // namespace runbench::logs
