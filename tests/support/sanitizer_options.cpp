// Has every program of a sanitized build leave its reports in one directory, which `./dev sanitize`
// looks at afterwards. An exit status would not do, since tests expect failures and kill processes;
// nor would ASAN_OPTIONS, since tests and jobs have environments of their own.

namespace {

// A failed assertion of the standard library aborts.
constexpr const char* kOptions =
    "log_path='" RUNBENCH_REPORTS "/report':log_exe_name=1:handle_abort=1:print_stacktrace=1";

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the runtimes name them.
#pragma GCC visibility push(default)
extern "C" const char* __asan_default_options() { return kOptions; }
extern "C" const char* __tsan_default_options() { return kOptions; }
extern "C" const char* __ubsan_default_options() { return kOptions; }
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
