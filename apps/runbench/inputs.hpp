// Keeps a command's reports from replacing what the command reads, by whatever name or link.
#pragma once

#include <filesystem>

#include "arguments.hpp"
#include "runbench/suite.hpp"

namespace runbench::cli {

/// Throws if a report would replace a file that the command line or the suite names, the file on
/// standard input, or a record in a directory of results.
void check_inputs_are_spared(const Arguments& arguments, const Suite& suite = {});

/// The same for `resume`, whose inputs are those of the suite that the directory stores.
void check_resumed_inputs_are_spared(Arguments arguments, const std::filesystem::path& directory);

}  // namespace runbench::cli
