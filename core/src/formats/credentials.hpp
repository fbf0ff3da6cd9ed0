// Finds credentials in text by the name before them, by their place in a URL, or by their shape.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/credential_names.hpp"

namespace runbench::formats {

/// Returns the parts of a command line, URL or log line that are credentials, in order.
std::vector<std::string_view> credentials_in(std::string_view text);

/// Returns the text with `kHidden` in place of those parts.
std::string without_credentials(std::string_view text);

}  // namespace runbench::formats
