#include <fmt/format.h>

#include "formats/text.hpp"
#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

/// A torchtitan log with a step each 2 s, at 1,001 tokens a second, 1,002 and so on.
Words titan_lines(int steps) {
  Words lines;
  for (int step = 1; step <= steps; ++step) {
    lines.push_back(fmt::format(
        "[rank0]:[titan] 2025-06-04 11:{:02}:{:02},500 - root - INFO - \x1b[31mstep: {}  "
        "\x1b[32mloss: 7.25  memory: 49.5GiB(52.2%)  \x1b[34mtps: 1,{:03}  mfu: 30.5%",
        step / 30, step % 30 * 2, step, step));
  }
  return lines +
         Words{"[rank0]:[titan] 2025-06-04 12:00:00,000 - root - INFO - Training completed"};
}

std::string wrapped_lines(const Words& lines, const std::string& before = "",
                          const std::string& after = "") {
  return before + formats::join(lines, after + '\n' + before) + after + '\n';
}

class SavedLogs : public Workspace {
 protected:
  std::string gzipped(const std::string& text) { return execute({"gzip"}, text).out; }

  /// Expects the figures of `titan_lines(steps)`, for an even number of steps.
  void expect_whole(const std::string& log, int steps) {
    const Value run = parse_log(log);
    EXPECT_EQ(ending(run), "ok");
    EXPECT_EQ(run["steps"].integer(), steps);
    EXPECT_EQ(figure(run, "throughput").number(), 1001 + steps / 2);
    EXPECT_EQ(figure(run, "step_time").number(), 2000);
  }
};

TEST_F(SavedLogs, PrefixesChangeNoFigure) {
  for (const char* prefix :
       {" 0: ", "[1,0]<stdout>:", "[pod/train-0/main] ", "trainer-1  | ", "\xff\xc3 ",
        "\r 10%|#  | 1/10 [00:01<00:09]", "2026-01-02T03:04:05.1234567Z ",
        "[2026-01-02T03:04:05.123Z] ", "2026-01-02T03:04:05.123456789+01:00 stdout F "}) {
    SCOPED_TRACE(prefix);
    expect_whole(wrapped_lines(titan_lines(6), prefix), 6);
  }
}

TEST_F(SavedLogs, GraphcoreStepsAreTimedByTheJobsOwnClock) {
  const Words lines{"2023-03-01 10:00:00 INFO batch 1: throughput: 5 samples/sec",
                    "2023-03-01 10:00:03 INFO batch 2: throughput: 5 samples/sec",
                    "2023-03-01 10:00:06 INFO batch 3: throughput: 5 samples/sec",
                    "2023-03-01 10:00:09 INFO batch 4: throughput: 5 samples/sec",
                    "2023-03-01 10:00:12 INFO batch 5: throughput: 5 samples/sec"};
  const Value run = parse_log(wrapped_lines(lines, "2026-01-02T03:04:05.1234567Z "));
  EXPECT_EQ(figure(run, "step_time").number(), 3000);
}

constexpr std::array kCompressors{"gzip", "xz", "zstd", "bzip2"};

TEST_F(SavedLogs, ACompressedLogIsReadFromAFileOrAPipe) {
  const std::string log = wrapped_lines(titan_lines(998));
  for (const char* program : kCompressors) {
    SCOPED_TRACE(program);
    const std::string archive = execute({program}, log).out;
    expect_whole(archive, 998);
    EXPECT_THAT(runbench({"parse", "-", "--format", "json"}, archive).out,
                AllOf(HasSubstr("1500"), Not(HasSubstr("cut short"))));
  }
}

TEST_F(SavedLogs, ConcatenatedArchivesAreOneLog) {
  const std::string log = wrapped_lines(titan_lines(998));
  for (const char* program : kCompressors) {
    SCOPED_TRACE(program);
    const auto member = [&](const std::string& text) { return execute({program}, text).out; };
    expect_whole(member(log.substr(0, 777)) + member("") + member(log.substr(777)), 998);
  }
  expect_whole(gzipped(log) + std::string(9, '\0'), 998);  // Padded to the size of a block.
}

TEST_F(SavedLogs, ACutArchiveIsReportedInEveryFormat) {
  const std::string log = wrapped_lines(titan_lines(998));
  for (const char* program : kCompressors) {
    SCOPED_TRACE(program);
    const std::string first = execute({program}, log.substr(0, log.size() - 500)).out;
    const std::string second = execute({program}, log.substr(log.size() - 500)).out;
    const Value run = parse_log(first + second.substr(0, second.size() / 2));
    EXPECT_EQ(ending(run), "incomplete");
    EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("archive is cut short")));

    write("stump", first.substr(0, 20));
    EXPECT_THAT(refusal({"parse", "stump"}), HasSubstr("'stump' is cut short"));
  }
}

TEST_F(SavedLogs, ACutArchiveGivesOnlyRightNumbers) {
  const std::string archive = gzipped(wrapped_lines(titan_lines(40)));
  for (std::size_t size = archive.size() / 2; size < archive.size(); size += 23) {
    const Value run = parse_log(archive.substr(0, size));
    EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("archive is cut short"))) << size;
    const std::int64_t steps = run["steps"].integer();
    EXPECT_EQ(figure(run, "throughput").number(), 1001 + static_cast<double>(steps) / 2) << size;
  }
}

TEST_F(SavedLogs, ADamagedArchiveIsRefused) {
  const std::string log = wrapped_lines(titan_lines(6));
  // The damage is in the checksum, or in xz's footer, so the text itself still decompresses.
  for (const auto& [program, from_end] :
       {std::pair("gzip", 6), std::pair("xz", 10), std::pair("zstd", 2), std::pair("bzip2", 2)}) {
    std::string archive = execute({program}, log).out;
    archive[archive.size() - from_end] ^= 1;
    write("broken", archive);
    EXPECT_THAT(refusal({"parse", "broken"}), HasSubstr("'broken' is damaged")) << program;
  }
}

TEST_F(SavedLogs, TextAfterAnArchiveIsNotIgnored) {
  for (const char* program : kCompressors) {
    write("appended", execute({program}, wrapped_lines(titan_lines(6))).out +
                          "RuntimeError: the job was restarted, and crashed\n");
    EXPECT_THAT(refusal({"parse", "appended"}), HasSubstr("the archive 'appended'")) << program;
  }
}

TEST_F(SavedLogs, AnArchiveOfSeveralFilesIsRefused) {
  write("train.log", wrapped_lines(titan_lines(6)));
  for (const char* flags : {"-cf", "-czf", "-cJf"}) {
    ASSERT_EQ(execute({"tar", flags, "logs.tar", "train.log"}).code, 0);
    EXPECT_THAT(refusal({"parse", "logs.tar"}), HasSubstr("tar -xOf")) << flags;
  }
}

TEST_F(SavedLogs, DockersRecordsAreUnwrapped) {
  const std::string opening = R"({"log":")";
  const std::string closing = R"(","stream":"stdout","time":"2026-01-02T03:04:05Z"})";
  const std::string log =
      formats::replaced(wrapped_lines(titan_lines(6), opening, "\\n" + closing), "\x1b", "\\u001b");
  expect_whole(log, 6);
  expect_whole(gzipped(log), 6);
  // Docker splits a long line over several records.
  expect_whole(formats::replaced(log, "tps: 1,0", "tps: 1,0" + closing + '\n' + opening), 6);

  const Value cut = parse_log(log.substr(0, log.find("1,005") + 3));
  EXPECT_EQ(figure(cut, "throughput").number(), 1003);
  EXPECT_THAT(texts(cut["warnings"]), Contains("left out 1 damaged Docker record"));
}

TEST_F(SavedLogs, AContainersPartialRecordsAreJoinedForEachStream) {
  const auto cri = [](const std::string& stream, char tag, const std::string& text) {
    return fmt::format("2026-05-01T10:00:00.1Z {} {} {}\n", stream, tag, text);
  };
  const auto docker = [](const std::string& stream, const std::string& text) {
    return fmt::format(R"({{"log":"{}","stream":"{}"}})", text, stream) + '\n';
  };
  const std::string first = cri("stdout", 'F', "loss: 9");
  struct Row {
    std::string why, log;
    double loss;
  };
  const std::vector<Row> rows{
      {"three parts",
       cri("stdout", 'P', "lo") + cri("stdout", 'P', "ss: 12") + cri("stdout", 'F', ".5"), 12.5},
      {"the other stream in between",
       cri("stdout", 'P', "loss: 12") + cri("stderr", 'F', "7 workers") + cri("stdout", 'F', ".5"),
       12.5},
      {"the same from Docker",
       docker("stdout", "loss: 12") + docker("stderr", "7 workers\\n") + docker("stdout", ".5\\n"),
       12.5},
      {"an empty final record", cri("stdout", 'P', "loss: 12") + "2026-05-01T10:00:00Z stdout F\n",
       12},
      {"an excerpt that starts within a record",
       "orkers\n" + cri("stdout", 'P', "loss: 12") + cri("stdout", 'F', ".5"), 12.5},
      {"a progress bar that never ends its line",
       cri("stderr", 'P', "\rloss: 4\rloss: 3") + cri("stderr", 'P', ".5\r"), 3.5},
      {"a line whose end is missing", first + cri("stdout", 'P', "loss: 12"), 9},
      {"two such lines", first + cri("stdout", 'P', "loss: 12") + cri("stderr", 'P', "loss: 13"),
       9},
  };
  for (const Row& row : rows) {
    const Value run = parse_log(row.log, {"--plugin", "command", "--metric", "loss=loss: (\\S+)"});
    EXPECT_EQ(figure(run, "loss").number(), row.loss) << row.why;
  }
}

TEST_F(SavedLogs, AJobsOwnRecordsWithALogKeyAreLeftAlone) {
  const Value run = parse_log("{\"log\":\"step\",\"loss\":2.5}\n",
                              {"--plugin", "command", "--metric", "loss=\"loss\":([0-9.]+)"});
  EXPECT_EQ(figure(run, "loss").number(), 2.5);
}

TEST_F(SavedLogs, EveryUnicodeEncodingIsDecodedAcrossChunks) {
  // The two halves of the rocket lie on either side of the first chunk of UTF-16.
  const std::string text = std::string((128 << 10) - 3, ' ') + "\n\U0001F680 2.5\n";
  for (const char* encoding : {"UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE", "UTF-8"}) {
    const std::string log = execute({"iconv", "-f", "UTF-8", "-t", encoding}, "\ufeff" + text).out;
    for (const std::string& saved : {log, gzipped(log)}) {
      const Value run =
          parse_log(saved, {"--plugin", "command", "--metric", "loss=\U0001F680 (\\S+)"});
      EXPECT_EQ(figure(run, "loss").number(), 2.5) << encoding;
    }
  }
}

}  // namespace
}  // namespace runbench::test
