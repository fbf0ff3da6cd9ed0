// A plugin in C that knows only the copy of the header beside it, and spells its JSON out.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "abi.h"

static struct runbench_bytes bytes(const char* text) {
  return (struct runbench_bytes){text, strlen(text)};
}

/// What follows the first `marker`, or null.
static const char* after(struct runbench_bytes text, const char* marker) {
  const size_t size = strlen(marker);
  for (size_t at = 0; at + size <= text.size; ++at) {
    if (memcmp(text.data + at, marker, size) == 0) return text.data + at + size;
  }
  return NULL;
}

static int reply(const struct runbench_host* host, const char* json) {
  host->reply(host->self, bytes(json));
  return 0;
}

static int plan(struct runbench_bytes request, const struct runbench_host* host) {
  const char* size = after(request, "\"size\":");
  if (size == NULL || host->size < sizeof *host || after(request, "\"context\":") == NULL) {
    reply(host, "{\"message\": \"the request or the host's table has lost a part\"}");
    return -1;
  }
  host->ask(host->self, bytes("{\"service\": \"warn\", \"argument\": \"a plan from C\"}"));
  char json[256];
  snprintf(json, sizeof json,
           "{\"commands\": [{\"argv\": [\"sh\", \"-c\", \"test -d $0 && echo rate %ld && echo end\","
           " [{\"ref\": \"run_dir\"}, \"/.\"]]}]}",
           strtol(size, NULL, 10));
  return reply(host, json);
}

static int call(void* self, struct runbench_bytes request, const struct runbench_host* host) {
  (void)self;
  if (after(request, "\"method\":\"describe\"") != NULL) {
    return reply(host,
                 "{\"name\": \"table\", \"summary\": \"fills in the table itself\","
                 " \"launcher\": true, \"parser\": true, \"formats\": [\"table-status\"],"
                 " \"options\": [{\"name\": \"size\", \"type\": \"integer\", \"default\": 1,"
                 " \"help\": \"the rate to print\", \"axis\": true}],"
                 " \"metrics\": [{\"name\": \"throughput\", \"unit\": \"items/s\","
                 " \"curve\": true}]}");
  }
  if (after(request, "\"method\":\"plan\"") != NULL) return plan(request, host);
  if (after(request, "\"method\":\"report\"") != NULL)
    return reply(host, after(request, "\"status\":\"ok\"") != NULL ? "\"ok\"" : "\"not ok\"");
  return reply(host, "null");
}

/// A parser is its count of steps so far.
static void* create_parser(void* self, struct runbench_bytes settings,
                           const struct runbench_host* host) {
  (void)self, (void)settings, (void)host;
  return calloc(1, sizeof(int64_t));
}

/// The digit of a line such as "rate 7", or -1.
static int rate_in(const struct runbench_line* line) {
  const int is_rate = line->text.size == 6 && after(line->text, "rate ") == line->text.data + 5;
  return is_rate ? line->text.data[5] - '0' : -1;
}

static int detect(void* parser, const struct runbench_line* lines, size_t count,
                  const struct runbench_host* host) {
  (void)parser, (void)host;
  int signs = 0;
  for (size_t i = 0; i < count; ++i) signs += rate_in(&lines[i]) >= 0;
  return signs;
}

static int parse(void* parser, const struct runbench_line* lines, size_t count,
                 const struct runbench_host* host) {
  int64_t* steps = parser;
  for (const struct runbench_line* line = lines; line < lines + count; ++line) {
    if (line->text.size == 3 && after(line->text, "end") != NULL)
      host->batch(host->self, NULL, 0, bytes("[{\"kind\": \"complete\"}]"));
    if (rate_in(line) < 0) continue;
    // The host must find the second sample where this header puts it, and leave out the first.
    const struct runbench_sample samples[] = {
        {.value = 1000, .step = *steps + 1, .line = line->number, .rank = -1, .phase = 1},
        {.value = rate_in(line), .step = *steps + 2, .line = line->number, .rank = -1, .digits = 1},
    };
    host->batch(host->self, samples, 2,
                bytes(*steps == 0 ? "[{\"kind\": \"name\", \"text\": \"throughput\"}]" : ""));
    *steps += 2;
  }
  return 0;
}

static int finish(void* parser, const struct runbench_host* host) {
  (void)parser;
  host->batch(host->self, NULL, 0,
              bytes("[{\"kind\": \"fact\", \"text\": \"language\", \"value\": \"C\"}]"));
  return 0;
}

__attribute__((visibility("default"))) const struct runbench_plugin* runbench_plugin_v1(void) {
  static const struct runbench_plugin table = {sizeof table, NULL,   call,  create_parser,
                                               free,         detect, parse, finish};
  return &table;
}
