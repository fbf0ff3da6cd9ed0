#include <cstddef>

#include "formats/json.hpp"
#include "loader/loaded_plugin.hpp"
#include "runbench/plugin/abi.h"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin/detail/entry.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

// Built plugins depend on these offsets. Members may only be appended.
TEST(Boundary, KeepsItsLayout) {
  EXPECT_THAT(
      (std::vector{offsetof(runbench_plugin, size), offsetof(runbench_plugin, self),
                   offsetof(runbench_plugin, call), offsetof(runbench_plugin, create_parser),
                   offsetof(runbench_plugin, destroy_parser), offsetof(runbench_plugin, detect),
                   offsetof(runbench_plugin, parse), offsetof(runbench_plugin, finish),
                   offsetof(runbench_plugin, find_runs), offsetof(runbench_plugin, read_run)}),
      ElementsAre(0, 8, 16, 24, 32, 40, 48, 56, 64, 72));
  EXPECT_THAT((std::vector{offsetof(runbench_host, size), offsetof(runbench_host, self),
                           offsetof(runbench_host, reply), offsetof(runbench_host, batch),
                           offsetof(runbench_host, ask), offsetof(runbench_host, timed_batch)}),
              ElementsAre(0, 8, 16, 24, 32, 40));
  EXPECT_THAT((std::vector{offsetof(runbench_sample, value), offsetof(runbench_sample, step),
                           offsetof(runbench_sample, line), offsetof(runbench_sample, metric),
                           offsetof(runbench_sample, rank), offsetof(runbench_sample, digits),
                           offsetof(runbench_sample, phase), sizeof(runbench_sample)}),
              ElementsAre(0, 8, 16, 24, 28, 32, 33, 40));
  EXPECT_THAT((std::vector{offsetof(runbench_line, number), sizeof(runbench_line)}),
              ElementsAre(16, 24));
}

class TimedParser final : public LogParser {
 public:
  std::optional<SavedRuns> find_runs(const std::string& /*path*/) const override {
    return SavedRuns();
  }
  void finish(Samples& out) override { out.add("loss", {2.5}, {.step = 1, .time = 60}); }
};

class OlderPeer : public ::testing::Test {
 protected:
  detail::Entry entry{[] { return make_plugin<TimedParser>({.name = "timed"}); }};
};

TEST_F(OlderPeer, TheHostCallsNothingBeyondTheSizeOfAPluginsTable) {
  runbench_plugin table = *entry.table();
  EXPECT_TRUE(loader::Parser("timed", table, {}).find_runs("any"));
  table.size = offsetof(runbench_plugin, find_runs);
  EXPECT_FALSE(loader::Parser("timed", table, {}).find_runs("any"));
}

TEST_F(OlderPeer, APluginCallsNothingBeyondTheSizeOfTheHostsTable) {
  double received = 0;
  const runbench_host host{
      .size = offsetof(runbench_host, timed_batch),
      .self = &received,
      .batch = [](void* self, const runbench_sample* samples, size_t /*count*/,
                  runbench_bytes /*json*/) { *static_cast<double*>(self) = samples->value; }};
  const runbench_plugin& table = *entry.table();
  void* const parser = table.create_parser(table.self, detail::bytes_of("null"), &host);
  EXPECT_EQ(table.finish(parser, &host), 0);
  table.destroy_parser(parser);
  EXPECT_EQ(received, 2.5);
}

TEST(Boundary, ItsJsonAgreesWithRapidJson) {
  const std::string text =
      R"( {"a": [1, -2.5e-3, true, null, {}], "b\n": "\u00e9 \ud83d\udd25 \"\\\/\t\u0001"} )";
  const Value wanted = formats::parse_json(text, "text");
  EXPECT_EQ(detail::from_wire(text), wanted);
  EXPECT_EQ(formats::parse_json(detail::to_wire(wanted), "wire"), wanted);
  for (std::size_t size = 0; size + 1 < text.size(); ++size)
    EXPECT_THROW(detail::from_wire(text.substr(0, size)), Error) << size;
}

TEST(Boundary, TextThatLooksLikeAReferenceStaysText) {
  const Word word = Word("{port} <port> ") + Word::port() + Word::variable("HOME");
  const Word back = detail::decode<Word>(detail::from_wire(detail::to_wire(detail::encode(word))));
  EXPECT_TRUE(back == word);
  EXPECT_EQ(back.parts().size(), 3);
}

TEST(Boundary, DocumentsGrowByOptionalKeys) {
  const auto metric =
      detail::decode<Metric>(detail::from_wire(R"({"name": "x", "from_the_future": [1]})"));
  EXPECT_EQ(metric.name, "x");
  EXPECT_EQ(metric.summary, Summary::automatic);
}

}  // namespace
}  // namespace runbench::test
