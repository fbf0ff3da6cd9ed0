// A target gives arbitrary bytes to some of the project's parsers, and checks what must hold of the
// outcome. Its seeds are in the folder of `seeds` that has its name.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "runbench/plugin/error.hpp"

namespace runbench::fuzz {

/// It may refuse its input with an `Error`. Whatever else it throws is a finding.
using Target = std::function<void(std::string_view input)>;

/// Returns the message of a refusal, if there was one. It throws only findings.
using Trial = std::function<std::optional<std::string>(std::string_view input)>;

/// Enters the sandbox, and returns the target of that name.
Trial prepare(const std::string& name);

/// Throws a finding unless the property holds.
void require(bool holds, const char* property);
void require_same(const std::string& one, const std::string& other, const char* property);

/// Throws a finding if the error is not a refusal, but a plugin's own fault.
void require_refusal(const Error& error);

/// What `read` returns, or nothing if it refuses.
template <class Read>
std::optional<std::invoke_result_t<Read>> unless_refused(Read read) {
  try {
    return read();
  } catch (const Error& error) {
    require_refusal(error);
    return std::nullopt;
  }
}

/// As JSON, as YAML and as CSV.
void fuzz_documents(std::string_view input);
void fuzz_text(std::string_view input);

void fuzz_tools(std::string_view input);
void fuzz_trace(std::string_view input);

void fuzz_log_bytes(std::string_view input);
/// The target for that plugin's log parser, and for all that the core makes of its samples.
Target log_target(const std::string& plugin);
/// Takes a format description, then a line of `---`, and then a log to read by it.
void fuzz_description(std::string_view input);

/// Takes one file of any tracker.
void fuzz_tracker_file(std::string_view input);
/// These take the records of such a file, and add the checksums.
void fuzz_tensorboard(std::string_view input);
void fuzz_wandb(std::string_view input);

/// These take a tree of files; see `unpack`.
void fuzz_suite(std::string_view input);
void fuzz_results(std::string_view input);
void fuzz_probe_folder(std::string_view input);

}  // namespace runbench::fuzz
