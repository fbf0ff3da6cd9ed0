// The JSON that follows "DLLL " in DLLogger's file.
#pragma once

#include <optional>
#include <string_view>

#include "dllogger.hpp"

namespace runbench::tft {

/// Nothing if it is damaged. Other text may follow it.
std::optional<Record> read_file_record(std::string_view json);

}  // namespace runbench::tft
