// Helpers that the vendors share for running their tools and reading what those print. None of the
// readers throws, whatever a tool has printed.
#pragma once

#include <initializer_list>

#include "devices/vendor.hpp"
#include "runbench/plugin/value.hpp"

namespace runbench::devices {

constexpr double kBytesPerMib = 1024.0 * 1024;

/// Returns the number that a cell of a table starts with. "[N/A]", "NA" and "-" have none.
std::optional<double> reading_in(std::string_view cell);

/// Returns "512 MiB", or "N/A" if there is no reading.
std::string shown_mib(std::optional<double> mib);

/// Returns the JSON documents that start at the beginning of a line, and skips other lines.
std::vector<Value> json_documents_in(std::string_view output);

/// Returns the value under these nested keys, or null. A tool may print "N/A" for a whole section.
const Value& value_at(const Value& document, std::initializer_list<std::string_view> keys);
/// Returns the scalar under these nested keys, or an empty string.
std::string text_at(const Value& document, std::initializer_list<std::string_view> keys);

/// Returns a command that prints a line with the time and the wanted devices, and then runs the
/// query. It is for tools that print no full time, or that cannot always select devices.
Argv stamped(const Ids& tool_ids, const Argv& query);

/// Returns a command that runs the query again a second after each time that it succeeds.
Argv polling_loop(Argv query);

/// Reads the output of `stamped` commands. `read` gets what the tool printed after each stamp, and
/// returns samples whose times count from that stamp. Only the wanted devices are kept.
std::vector<DeviceSample> read_stamped(std::string_view output,
                                       std::vector<DeviceSample> (*read)(std::string_view text,
                                                                         const Ids& wanted));

}  // namespace runbench::devices
