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

TEST(LineSplitter, GivesALongLineInPiecesThatKeepEachValueWithItsName) {
  std::string line;
  while (line.size() < 3 * logs::kMaxLineBytes) line += "loss: 2.5 ";
  const std::string log = line + "\nb\n";
  const Words pieces = split_in_chunks(log, log.size());
  EXPECT_TRUE(pieces == split_in_chunks(log, 65521));
  EXPECT_EQ(pieces.back(), "2:b");
  std::string joined;
  for (std::size_t i = 0; i + 1 < pieces.size(); ++i) {
    EXPECT_TRUE(pieces[i].starts_with("1:loss: "));
    EXPECT_LE(pieces[i].size(), logs::kMaxLineBytes + 2);
    joined += pieces[i].substr(2);
  }
  EXPECT_TRUE(joined == line);
}

TEST(LineSplitter, AHoleDoesNotCountTowardsALinesLength) {
  const std::string log = "a" + std::string(3 * logs::kMaxLineBytes, '\0') + "b\n";
  for (const std::size_t chunk : {std::size_t{65536}, log.size()})
    EXPECT_THAT(split_in_chunks(log, chunk), ElementsAre("1:ab"));
}

}  // namespace
}  // namespace runbench::test
