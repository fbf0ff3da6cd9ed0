// Each command parses its arguments, calls the library and returns the exit code.
#pragma once

#include "arguments.hpp"
#include "runbench/exit_code.hpp"

namespace runbench::cli {

using exit_code::kBadInput;
using exit_code::kNotPassed;
using exit_code::kPassed;

int run_command(const Tokens& tokens);
int plan_command(const Tokens& tokens);
int resume_command(const Tokens& tokens);
int parse_command(const Tokens& tokens);
int report_command(const Tokens& tokens);
int compare_command(const Tokens& tokens);
int why_command(const Tokens& tokens);
int baseline_command(const Tokens& tokens);
int history_command(const Tokens& tokens);
int tune_command(const Tokens& tokens);
int ab_command(const Tokens& tokens);
int bisect_command(const Tokens& tokens);
int doctor_command(const Tokens& tokens);
int plugins_command(const Tokens& tokens);

}  // namespace runbench::cli
