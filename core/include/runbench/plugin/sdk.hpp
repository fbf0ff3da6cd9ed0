// The whole plugin SDK. It is header-only and needs just the standard library.
// Include it in the one file that says RUNBENCH_PLUGIN; the others compile faster with only the
// header of the interface that they implement.
#pragma once

#include "runbench/plugin/detail/entry.hpp"
#include "runbench/plugin/names.hpp"
#include "runbench/plugin/parsing.hpp"
#include "runbench/plugin/plugin.hpp"

/// Exports a plugin: `RUNBENCH_PLUGIN(describe(), MyLauncher, MyParser, MyReporter)`.
/// The description is evaluated at the host's first call, so it may throw.
#define RUNBENCH_PLUGIN(description, ...)                                                         \
  extern "C" __attribute__((visibility("default"))) const runbench_plugin* runbench_plugin_v1() { \
    static ::runbench::detail::Entry entry(                                                       \
        [] { return ::runbench::make_plugin<__VA_ARGS__>(description); });                        \
    return entry.table();                                                                         \
  }
