// The errors of Poplar, of the BERT program and of the launchers, which the core does not know.
#pragma once

#include <optional>
#include <string_view>

#include "runbench/plugin/failure.hpp"

namespace runbench::graphcore {

/// An error that is a cause in itself. The program carries on after some of these.
std::optional<Failure> program_error_in(std::string_view text);

/// poprun's or mpirun's word that the job failed, which may only echo an instance's error.
std::optional<Failure> launcher_error_in(std::string_view text);

/// The job's exit code, from poprun's last line.
std::optional<double> exit_code_in(std::string_view text);

}  // namespace runbench::graphcore
