// The C boundary between runbench and a plugin. C++ authors use sdk.hpp instead.
// docs/reference/plugin-boundary.md lists the JSON that the calls carry.
//
// The two tables state their size, and their members are appended, never moved, retyped or removed.
// The other structs cross by value or in arrays, so their size is fixed too.
// Pointers are borrowed for one call. No exception crosses the boundary in either direction.
#ifndef RUNBENCH_PLUGIN_ABI_H
#define RUNBENCH_PLUGIN_ABI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct runbench_bytes {
  const char* data;
  size_t size;
};

/// One line of a log, without its terminator or colour codes.
struct runbench_line {
  struct runbench_bytes text;
  uint64_t number;  ///< Counts from 1. Parts that carriage returns separate share a number.
};

struct runbench_sample {
  double value;
  int64_t step;         ///< Negative if the value belongs to no step.
  uint64_t line;        ///< The `number` of the line that gave the value.
  uint32_t metric;      ///< Index into the names that this parser has announced so far.
  int32_t rank;         ///< Negative if unknown.
  uint8_t digits;       ///< Significant digits that the log printed; 0 if unknown.
  uint8_t phase;        ///< 0 training, 1 warm-up, 2 evaluation.
  uint8_t reserved[6];  ///< Must be zero.
};

/// The functions that a plugin may call while it handles one call from the host.
struct runbench_host {
  size_t size;  ///< The size that the host was compiled with. Later members are absent.
  void* self;
  /// Delivers the call's JSON result, or its error if the call then fails.
  void (*reply)(void* self, struct runbench_bytes json);
  /// Delivers a parser's output. `json` holds new names and events, and is usually empty.
  void (*batch)(void* self, const struct runbench_sample* samples, size_t count,
                struct runbench_bytes json);
  /// Asks the host for a service. The answer is valid until the next question, and is `null`
  /// from a host that lacks the service.
  struct runbench_bytes (*ask)(void* self, struct runbench_bytes json);

  // Release 0.1 ends here.

  /// Delivers the same as `batch`, with the time of each sample in seconds, or NaN if it has none.
  void (*timed_batch)(void* self, const struct runbench_sample* samples, const double* times,
                      size_t count, struct runbench_bytes json);
};

/// Returned by `const struct runbench_plugin* runbench_plugin_v1(void)`, a plugin's only export.
/// On failure, a function replies with the error and returns null or a negative number.
struct runbench_plugin {
  size_t size;  ///< The size that the plugin was compiled with. Later members are absent.
  void* self;
  /// Answers a request for a description, a plan or a report. One thread calls it at a time.
  int (*call)(void* self, struct runbench_bytes json, const struct runbench_host* host);

  /// Each log gets its own parser. Different parsers may run at the same time as each other
  /// and as `call`. A plugin that describes no parser may leave these five null.
  void* (*create_parser)(void* self, struct runbench_bytes settings,
                         const struct runbench_host* host);
  void (*destroy_parser)(void* parser);
  /// Returns how many of the lines certainly have the parser's format.
  int (*detect)(void* parser, const struct runbench_line* lines, size_t count,
                const struct runbench_host* host);
  int (*parse)(void* parser, const struct runbench_line* lines, size_t count,
               const struct runbench_host* host);
  int (*finish)(void* parser, const struct runbench_host* host);

  // Release 0.1 ends here. A parser that reads only lines may leave the next two null.

  /// Replies with the runs in a file or directory, or with `null` if it has another format.
  int (*find_runs)(void* parser, struct runbench_bytes path, const struct runbench_host* host);
  /// Delivers the samples of one of those runs, and replies with the trainer's settings.
  int (*read_run)(void* parser, struct runbench_bytes run, const struct runbench_host* host);
};

#ifdef __cplusplus
}
#endif

#endif
