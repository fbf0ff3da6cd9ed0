// Removes private text from the strings of a trace. Reports are shared, and a function must also
// have the same name in two checkouts.
#pragma once

#include <string>
#include <vector>

#include "traces/names.hpp"

namespace runbench::traces {

/// Removes paths, URLs, hosts, credentials and the addresses of Python objects. Whatever could be
/// a part of a path is removed too.
std::string without_private_parts(std::string name, EventKind kind);

/// Removes the host that recorded a trace. Nothing else shows that a word such as `node7` is a
/// host.
void hide_host(const std::string& host, std::vector<std::string>& names);

/// Returns the version number at the start of the text, which is empty if there is none.
std::string version_number(const std::string& text);

}  // namespace runbench::traces
