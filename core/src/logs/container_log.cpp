#include "logs/container_log.hpp"

#include <re2/re2.h>

#include <array>
#include <optional>

#include "formats/json.hpp"
#include "formats/text.hpp"
#include "logs/line_splitter.hpp"

namespace runbench::logs {
namespace {

/// A piece of a container's output.
struct ContainerRecord {
  bool is_stderr = false;
  std::string prefix;
  std::string text;  ///< It ends with a newline unless the line goes on in a later record.
};

/// Returns nothing for a damaged record. `line` ends with its newline, if it has one.
using RecordDecoder = std::optional<ContainerRecord> (*)(std::string_view line);

std::optional<ContainerRecord> decode_docker(std::string_view line) {
  const Value record = formats::parse_json_prefix(line).value_or(Value());
  if (!record.is_map() || !record["log"].is_string() || !record["stream"].is_string())
    return std::nullopt;
  return ContainerRecord{record["stream"].text() == "stderr", "", record["log"].text()};
}

/// Matches a time, the stream, and `P` for a partial record or `F` for the final one of its line.
const RE2& cri_prefix() {
  static const RE2 pattern(R"((?m)^(\d{4}-\d\d-\d\dT\S+ std(out|err) )([PF])(?::\S+)?(?: |$))",
                           RE2::Latin1);
  return pattern;
}

/// A line that is not a record is passed on unchanged.
std::optional<ContainerRecord> decode_cri(std::string_view line) {
  re2::StringPiece text(line);
  std::string prefix;
  std::string stream;
  char tag = 'F';
  if (RE2::Consume(&text, cri_prefix(), &prefix, &stream, &tag)) prefix += "F ";
  if (tag == 'P' && text.ends_with("\n")) text.remove_suffix(1);
  return ContainerRecord{stream == "err", std::move(prefix), {text.data(), text.size()}};
}

/// Joins the records of each line. The records of stdout and stderr may alternate within a line.
class ContainerStream final : public ByteStream {
 public:
  ContainerStream(std::unique_ptr<ByteStream> records, RecordDecoder decode)
      : records_(std::move(records)), decode_(decode) {}

  std::vector<std::string> warnings() const override {
    std::vector<std::string> warnings = records_->warnings();
    if (damaged_ > 0)
      warnings.push_back("left out " + formats::counted(damaged_, "damaged Docker record"));
    return warnings;
  }

 private:
  std::string_view next() override {
    text_.clear();
    while (text_.empty()) {
      const std::string_view bytes = records_->read();
      if (bytes.empty()) {
        finish();
        break;
      }
      split(bytes);
    }
    return text_;
  }

  void split(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::size_t size = std::min(bytes.find('\n'), bytes.size() - 1) + 1;
      record_ += bytes.substr(0, size);
      bytes.remove_prefix(size);
      if (record_.ends_with('\n') || record_.size() > kMaxLineBytes) take_record();
    }
  }

  void take_record() {
    const std::optional<ContainerRecord> record = decode_(record_);
    if (!record && record_.find_first_not_of("\r\n") != std::string::npos) ++damaged_;
    record_.clear();
    if (!record) return;
    std::string& line = unfinished_.at(record->is_stderr ? 1 : 0);
    if (line.empty()) line = record->prefix;
    line += record->text;
    if (line.size() > kMaxLineBytes) {  // Its last byte stays, so that no prefix follows.
      text_.append(line, 0, line.size() - 1);
      line.erase(0, line.size() - 1);
    }
    // A progress bar ends each of its states with a carriage return, and may never end its line.
    if (record->text.find_first_of("\r\n") == std::string::npos) return;
    const std::size_t whole = line.find_last_of("\r\n") + 1;
    text_.append(line, 0, whole);
    line.erase(0, whole);
  }

  /// The reader drops a number at the very end of a log, since it may have been cut in two. Only
  /// one line can come last, so the number of the other line is dropped here.
  void finish() {
    if (!record_.empty()) take_record();
    auto& [out, err] = unfinished_;
    if (!out.empty() && !err.empty())
      err.erase(err.find_last_not_of("0123456789.,+-eE") + 1) += '\n';
    text_ += err + out;
    unfinished_ = {};
  }

  std::unique_ptr<ByteStream> records_;
  RecordDecoder decode_;
  std::string record_;
  std::array<std::string, 2> unfinished_;  ///< The current line of stdout, and that of stderr.
  std::string text_;
  std::size_t damaged_ = 0;
};

bool is_docker_log(ByteStream& stream) {
  constexpr std::string_view kOpening = R"({"log":")";
  // A record holds up to 16 KiB of output, and an escaped byte takes six.
  constexpr std::size_t kLongestRecord = std::size_t{128} << 10U;
  return stream.peek(kOpening.size()).starts_with(kOpening) &&
         decode_docker(stream.peek(kLongestRecord));
}

bool is_cri_log(ByteStream& stream) {
  // An excerpt may start in the middle of a record, which holds up to 16 KiB.
  constexpr std::size_t kSearched = std::size_t{17} << 10U;
  return RE2::PartialMatch(stream.peek(kSearched).substr(0, kSearched), cri_prefix());
}

}  // namespace

std::unique_ptr<ByteStream> unwrap_container_log(std::unique_ptr<ByteStream> stream) {
  if (is_docker_log(*stream))
    return std::make_unique<ContainerStream>(std::move(stream), decode_docker);
  if (is_cri_log(*stream)) return std::make_unique<ContainerStream>(std::move(stream), decode_cri);
  return stream;
}

}  // namespace runbench::logs
