// Logs, from their bytes to a run's result. Nothing may depend on where the bytes were cut.
#define ZLIB_CONST
#include <zlib.h>

#include <random>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "formats/yaml.hpp"
#include "fuzz/sandbox.hpp"
#include "fuzz/targets.hpp"
#include "loader/catalog.hpp"
#include "logs/container_log.hpp"
#include "logs/line_splitter.hpp"
#include "logs/log_file.hpp"
#include "measure/log_reader.hpp"
#include "measure/metrics.hpp"
#include "measure/outcome.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "suite/options.hpp"

namespace runbench::fuzz {
namespace {

constexpr const char* kCommandSuite = R"(
options:
  metrics:
    throughput: {pattern: '(\S+) samples/s'}
    loss: {pattern: 'loss[ =](\S+)', summary: last}
    accuracy: {json: eval.accuracy, summary: max}
    step_time: {json: ms}
  step_pattern: 'step (\d+)'
  done_pattern: training done
)";

/// The bytes at once, or in small pieces whose sizes follow from them.
class Pieces final : public logs::ByteStream {
 public:
  Pieces(std::string_view bytes, bool is_cut)
      : rest_(bytes), is_cut_(is_cut), random_(formats::stable_hash(bytes)) {}

 private:
  std::string_view next() override {
    const std::size_t longest = random_() % 2 == 0 ? 4 : 200;
    const std::string_view piece = is_cut_ ? rest_.substr(0, 1 + random_() % longest) : rest_;
    rest_.remove_prefix(piece.size());
    return piece;
  }

  std::string_view rest_;
  bool is_cut_;
  std::minstd_rand random_;
};

/// All that a `ByteStream` or a `LogFile` gives, and then its warnings.
template <class Stream>
std::string drained(Stream&& stream) {
  std::string text;
  for (auto bytes = stream.read(); !bytes.empty(); bytes = stream.read()) text += bytes;
  return text + formats::join(stream.warnings(), "\n");
}

std::string numbered_lines(Pieces&& log) {
  logs::LineSplitter splitter;
  std::string all;
  const auto keep = [&](loader::Lines lines) {
    for (const runbench_line& line : lines) {
      const std::string text(line.text.data, line.text.size);
      require(text.find_first_of({"\r\n\x1b\0", 4}) == std::string::npos, "a line is clean");
      all += std::to_string(line.number) + ':' + text + '\n';
    }
  };
  for (auto bytes = log.read(); !bytes.empty(); bytes = log.read()) keep(splitter.feed(bytes));
  keep(splitter.finish(false));
  return all + formats::join(splitter.warnings(), "\n");
}

std::string gzipped(std::string_view text) {
  constexpr int kSmallWindowWithGzipHeader = 9 + 16;
  z_stream zlib{};
  deflateInit2(&zlib, Z_BEST_SPEED, Z_DEFLATED, kSmallWindowWithGzipHeader, 1, Z_DEFAULT_STRATEGY);
  std::string archive(deflateBound(&zlib, text.size()), '\0');
  zlib.next_in = reinterpret_cast<const Bytef*>(text.data());
  zlib.avail_in = static_cast<uInt>(text.size());
  zlib.next_out = reinterpret_cast<Bytef*>(archive.data());
  zlib.avail_out = static_cast<uInt>(archive.size());
  require(deflate(&zlib, Z_FINISH) == Z_STREAM_END, "zlib compresses");
  archive.resize(zlib.total_out);
  deflateEnd(&zlib);
  return archive;
}

std::string container_text(std::string_view records, bool is_cut) {
  return drained(*logs::unwrap_container_log(std::make_unique<Pieces>(records, is_cut)));
}

std::optional<std::string> saved_text(const std::string& bytes) {
  formats::write_atomically("log", bytes);
  return unless_refused([] { return drained(logs::LogFile::saved("log")); });
}

void check_utf16(std::string_view input) {
  const std::string log =
      (input.size() % 2 == 0 ? "\xff\xfe  " : "\xfe\xff  ") + std::string(input);
  formats::TextDecoder decoder;
  std::string text(decoder.decode(std::string_view(log).substr(0, 4)));
  Pieces rest(input, true);
  for (auto bytes = rest.read(); !bytes.empty(); bytes = rest.read()) text += decoder.decode(bytes);
  require_same(text, formats::decode_text(log), "UTF-16 is the same in pieces");
}

std::string result_of(Pieces&& log, const Reading& reading, bool explains) {
  measure::LogReader reader(reading, loader::catalog_of(registry()), "log",
                            {measure::kEveryMetric});
  std::string explanation;
  if (explains) reader.explain_to(explanation);
  for (auto bytes = log.read(); !bytes.empty(); bytes = log.read()) reader.feed(bytes);
  reader.end_file(false);
  measure::Findings findings = std::move(reader).finish();
  require_same(findings.parser_fault.value_or(Failure()).message, "", "a parser takes any line");
  const RunResult run = measure::outcome_of_log(std::move(findings));
  require(run.status != Status::failed || run.failure, "a failed run has a cause");
  return detail::to_wire(detail::encode(run));
}

}  // namespace

void fuzz_log_bytes(std::string_view input) {
  require_same(numbered_lines({input, false}), numbered_lines({input, true}),
               "lines are the same in pieces");
  require_same(container_text(input, false), container_text(input, true),
               "a container's records are the same in pieces");
  const std::string text(input);
  const std::string log = "a log\n" + text;
  require(saved_text(gzipped(log) + gzipped(log)) == saved_text(log + log),
          "an archive gives what was put in");
  check_utf16(input);
  saved_text(text);
}

void fuzz_description(std::string_view input) {
  const std::string_view text = input.substr(0, input.find("\n---\n"));
  const Value file = Value::Map{{"name", "format.yaml"}, {"text", formats::valid_utf8(text)}};
  const ParserChoice choice{"general", Value::Map{{"format", file}}};
  loader::catalog_of(registry()).load(choice.plugin).parser(choice.settings);
  result_of({input.substr(text.size()), false}, {.parsers = {choice}}, false);
}

Target log_target(const std::string& plugin) {
  const loader::LoadedPlugin& owner = loader::catalog_of(registry()).load(plugin);
  const Value suite = formats::parse_yaml(plugin == "command" ? kCommandSuite : "{}", "suite");
  Reading reading =
      owner.reading(suite::options_for_reading(owner.description(), suite::read_config(suite)));
  measure::default_to_own_parser(reading, owner);
  return [&owner, reading](std::string_view input) {
    logs::LineSplitter splitter;
    owner.parser({}).detect(splitter.feed(input));
    require_same(result_of({input, false}, reading, false),
                 result_of({input, true}, reading, input.size() % 4 == 0),
                 "a result is the same in pieces, and when explained");
  };
}

}  // namespace runbench::fuzz
