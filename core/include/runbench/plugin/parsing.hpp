// The parsing toolkit. The bundled parsers use nothing else.
//
// A tokenizer turns a line into a `scan::Record`, a `scan::StepTracker` places that record in the
// run, and the parser passes its fields to `Samples`. A format's error messages need no code: list
// them in `Description::errors`.
#pragma once

#include "runbench/plugin/log_parser.hpp"
#include "runbench/plugin/parsing/json.hpp"
#include "runbench/plugin/parsing/progress_bar.hpp"
#include "runbench/plugin/parsing/record.hpp"
#include "runbench/plugin/parsing/step_tracker.hpp"
#include "runbench/plugin/parsing/units.hpp"
#include "runbench/plugin/scanner.hpp"
#include "runbench/plugin/warmup.hpp"
