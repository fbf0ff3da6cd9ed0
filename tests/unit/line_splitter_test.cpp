#include "logs/line_splitter.hpp"

#include "support/workspace.hpp"
#include "unit/split_in_pieces.hpp"

namespace runbench::test {
namespace {

using namespace std::string_literals;

Words split_in_chunks(std::string_view log, std::size_t chunk, bool whole = true) {
  return split_in_pieces(log, whole, [&] { return chunk; });
}

TEST(LineSplitter, CleansLinesHoweverTheyAreCut) {
  const std::string log =
      "\x1b[38;2;180;60;0mred\x1b[39m\r\n\n10%\r20%\rdone\nn\0ul \x1b]0;title\aend\nlast 12"s;
  for (std::size_t chunk = 1; chunk <= log.size(); ++chunk) {
    EXPECT_THAT(split_in_chunks(log, chunk),
                ElementsAre("1:red", "3:10%", "3:20%", "3:done", "4:nul end", "5:last 12"))
        << chunk;
  }
}

TEST(LineSplitter, DropsANumberThatMayBeCutShort) {
  EXPECT_THAT(split_in_chunks("loss: 6.55 tps: 6,1", 99, false),
              ElementsAre("1:loss: 6.55 tps: ", HasSubstr("middle of line 1")));
  EXPECT_THAT(split_in_chunks("lr: 1e-", 99, false),
              ElementsAre("1:lr: ", HasSubstr("middle of line 1")));
  EXPECT_THAT(split_in_chunks("all done.", 99, false), ElementsAre("1:all done."));
}

TEST(LineSplitter, SkipsAnOverlongLineWithAWarning) {
  const std::string log = "a\n" + std::string(3 * logs::kMaxLineBytes, 'x') + "\nb\n";
  for (const std::size_t chunk : {std::size_t{65536}, log.size()}) {
    EXPECT_THAT(split_in_chunks(log, chunk),
                ElementsAre("1:a", "3:b", HasSubstr("the first at line 2")));
  }
}

TEST(LineSplitter, AHoleDoesNotCountTowardsALinesLength) {
  const std::string log = "a" + std::string(3 * logs::kMaxLineBytes, '\0') + "b\n";
  for (const std::size_t chunk : {std::size_t{65536}, log.size()})
    EXPECT_THAT(split_in_chunks(log, chunk), ElementsAre("1:ab"));
}

}  // namespace
}  // namespace runbench::test
