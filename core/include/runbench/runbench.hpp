// The whole library API. The library never prints or exits. It throws `Error` for problems that the
// user can fix, and reports progress to an `Observer`.
#pragma once

#include "runbench/ab.hpp"
#include "runbench/bisect.hpp"
#include "runbench/compare.hpp"
#include "runbench/doctor.hpp"
#include "runbench/exit_code.hpp"
#include "runbench/history.hpp"
#include "runbench/observer.hpp"
#include "runbench/plugin/names.hpp"
#include "runbench/plugin/plugin.hpp"
#include "runbench/plugin_rules.hpp"
#include "runbench/read.hpp"
#include "runbench/registry.hpp"
#include "runbench/report.hpp"
#include "runbench/report_files.hpp"
#include "runbench/resume.hpp"
#include "runbench/run.hpp"
#include "runbench/suite.hpp"
#include "runbench/tune.hpp"
#include "runbench/why.hpp"
