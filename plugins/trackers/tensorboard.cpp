// TensorBoard's event files. A record is an 8-byte length, the length's checksum, an `Event`
// message, and the message's checksum.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <boost/crc.hpp>
#include <map>
#include <set>

#include "files.hpp"
#include "protobuf.hpp"
#include "tracker.hpp"

namespace runbench::trackers {
namespace tensorboard {
namespace {

// These are the field numbers of event.proto, summary.proto, tensor.proto and struct.proto.
enum EventField { kWallTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5, kSessionLog = 7 };
enum ValueField { kTag = 1, kSimpleValue = 2, kTensor = 8, kMetadata = 9 };
enum TensorField { kDataType = 1, kTensorContent = 4, kFloats = 5, kDoubles = 6 };
enum LiteralField { kNumber = 2, kString = 3, kBoolean = 4 };

constexpr std::size_t kHeaderSize = 12;
constexpr std::size_t kChecksumSize = 4;
/// A larger record holds a graph, a video or the like, and is skipped.
constexpr std::uint64_t kLargestRecord = std::uint64_t{64} << 20U;

/// Whether the bytes end with the masked CRC-32C of what precedes it.
bool ends_with_checksum(std::string_view bytes) {
  const std::size_t size = bytes.size() - kChecksumSize;
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), size);
  const std::uint32_t masked = std::rotr(static_cast<std::uint32_t>(crc()), 15) + 0xA282EAD8U;
  return masked == little_endian<std::uint32_t>(bytes.substr(size));
}

std::optional<double> scalar_in(std::string_view tensor) {
  enum DataType { kFloat = 1, kDouble = 2 };
  const std::int64_t type = protobuf::field(tensor, kDataType).integer;
  if (type != kFloat && type != kDouble) return std::nullopt;
  std::string_view bytes = protobuf::field(tensor, kTensorContent).bytes;
  if (bytes.empty()) bytes = protobuf::field(tensor, type == kFloat ? kFloats : kDoubles).bytes;
  if (bytes.size() != (type == kFloat ? sizeof(float) : sizeof(double))) return std::nullopt;
  return type == kFloat ? little_endian<float>(bytes) : little_endian<double>(bytes);
}

Value value_of_literal(std::string_view literal) {
  const protobuf::Field kind = protobuf::take_field(literal).value_or(protobuf::Field());
  switch (kind.number) {
    case kNumber: return little_endian<double>(kind.bytes);
    case kString: return kind.bytes;
    case kBoolean: return kind.integer != 0;
    default: return {};
  }
}

/// Reads the files of one folder.
class EventReader {
 public:
  /// Each tag gets the prefix.
  EventReader(std::string prefix, Recording& recording)
      : prefix_(std::move(prefix)), recording_(recording) {}

  void read_file(const fs::path& file) {
    recording_.begin_launch();
    std::ifstream stream = open_file(file);
    const std::uintmax_t size = fs::file_size(file);  // The job may still be appending.
    const std::string name = prefix_ + file.filename().string();
    std::uintmax_t offset = 0;
    try {
      while (const std::uint64_t taken = read_record(stream, size - offset)) offset += taken;
      if (offset < size) cut_ = fmt::format("{} ends inside the record at byte {}", name, offset);
    } catch (const DamagedRecord&) {
      recording_.damage =
          fmt::format("{} is damaged at byte {}; the rest was not read", name, offset);
    }
  }

  /// A file that a killed job left cut does not count if a later launch went on logging.
  void finish() {
    if (cut_) recording_.missing_end = cut_;
  }

 private:
  /// Returns the size of the record, or 0 if the `left` bytes hold no whole record.
  std::uint64_t read_record(std::ifstream& stream, std::uintmax_t left) {
    if (left < kHeaderSize + kChecksumSize) return 0;
    const std::string_view header = read_checked(stream, kHeaderSize);
    const auto size = little_endian<std::uint64_t>(header);
    if (size > left - kHeaderSize - kChecksumSize) return 0;
    if (size > kLargestRecord) {
      stream.seekg(static_cast<std::streamoff>(size + kChecksumSize), std::ios::cur);
    } else {
      read_event(read_checked(stream, size + kChecksumSize));
    }
    return kHeaderSize + size + kChecksumSize;
  }

  /// Reads bytes that end with their checksum, and returns them without it.
  std::string_view read_checked(std::ifstream& stream, std::size_t size) {
    if (buffer_.size() < size) buffer_.resize(size);
    const std::string_view bytes(buffer_.data(), size);
    if (!stream.read(buffer_.data(), std::ssize(bytes)) || !ends_with_checksum(bytes))
      throw DamagedRecord();
    return bytes.substr(0, size - kChecksumSize);
  }

  void read_event(std::string_view event) {
    constexpr int kStart = 1;
    Point at;
    std::string_view summary;
    bool starts_session = false;
    while (const std::optional<protobuf::Field> field = protobuf::take_field(event)) {
      switch (field->number) {
        case kWallTime: at.time = little_endian<double>(field->bytes); break;
        case kStep: at.step = field->integer; break;
        case kFileVersion: recording_.begin_launch(); break;  // Files may have been joined.
        case kSummary: summary = field->bytes; break;
        case kSessionLog:
          starts_session = protobuf::field(field->bytes, 1).integer == kStart;
          break;
        default: break;
      }
    }
    // The tags of a side folder are resolved by their steps, so that it cannot void the others.
    if (starts_session && prefix_.empty()) recording_.purge_from(at.step);
    protobuf::for_each(summary, 1, [&](std::string_view value) { read_value(value, at); });
  }

  void read_value(std::string_view value, const Point& at) {
    std::string_view tag;
    std::string_view tensor;
    std::string_view plugin;
    std::optional<double> number;
    while (const std::optional<protobuf::Field> field = protobuf::take_field(value)) {
      switch (field->number) {
        case kTag: tag = field->bytes; break;
        case kSimpleValue: number = little_endian<float>(field->bytes); break;
        case kTensor: tensor = field->bytes; break;
        case kMetadata: plugin = protobuf::field(field->bytes, 1).bytes; break;
        default: break;
      }
    }
    if (!plugin.empty()) read_plugin_data(tag, plugin);
    if (!number && scalar_tags_.contains(tag)) number = scalar_in(tensor);
    if (!number) return;
    if (!prefix_.empty()) tag = prefixed_tag_.assign(prefix_).append(tag);
    recording_.add(tag, at.step, *number, at.time);
    cut_.reset();
  }

  /// A writer may name the TensorBoard plugin only with a tag's first value.
  void read_plugin_data(std::string_view tag, std::string_view data) {
    constexpr int kSessionStartInfo = 3;
    const std::string_view plugin = protobuf::field(data, 1).bytes;
    if (plugin == "scalars" && !scalar_tags_.contains(tag)) scalar_tags_.emplace(tag);
    recording_.is_from_transformers |= plugin == "text" && tag == "model_config/text_summary";
    if (plugin != "hparams") return;
    const std::string_view content = protobuf::field(data, 2).bytes;
    protobuf::for_each(protobuf::field(content, kSessionStartInfo).bytes, 1, [&](auto entry) {
      recording_.set(std::string(protobuf::field(entry, 1).bytes),
                     value_of_literal(protobuf::field(entry, 2).bytes));
    });
  }

  std::string prefix_;
  Recording& recording_;
  std::set<std::string, std::less<>> scalar_tags_;
  std::optional<std::string> cut_;
  std::string buffer_;
  std::string prefixed_tag_;
};

bool has_usual_name(const fs::path& file) {
  static const RE2 name(R"(.*tfevents\.\d.*)");
  static const RE2 copy(R"(\.(gz|xz|zst|bz2|zip|tar|csv|json|txt|log|lock|sagemaker-\w+))");
  return RE2::FullMatch(file.filename().string(), name) &&
         !RE2::FullMatch(file.extension().string(), copy);
}

bool recognises(const fs::path& file, std::string_view head) {
  return has_usual_name(file) ||
         (head.size() >= kHeaderSize && ends_with_checksum(head.substr(0, kHeaderSize)));
}

/// Returns the host and the process in `events.out.tfevents.TIME.HOST.PID.NUMBER`. Some libraries
/// name only the host.
std::string writer_of(const fs::path& file) {
  static const RE2 name(R"(tfevents\.\d+\.(.*?)(?:\.\d+(?:\.v2)?)?$)");
  std::string writer;
  RE2::PartialMatch(file.filename().string(), name, &writer);
  return writer;
}

/// Returns the folder of the run to which a file belongs. Keras and Estimator give each phase a
/// subfolder, and so do `add_scalars` and `add_hparams` for each series and each call.
fs::path run_folder_of(const fs::path& file,
                       const std::set<std::pair<fs::path, std::string>>& all) {
  static const RE2 phase("(?i)train(ing)?|val(id|idation)?|eval(uation)?|test|metrics");
  const fs::path folder = file.parent_path();
  const fs::path parent = folder.parent_path();
  for (const fs::path& above : {parent.parent_path(), parent}) {
    if (all.contains({above, writer_of(file)})) return above;
  }
  return RE2::FullMatch(folder.filename().string(), phase) ? parent : folder;
}

void read(const Run& run, Recording& recording) {
  std::map<fs::path, std::vector<fs::path>> folders;
  for (const fs::path& file : run.files) folders[file.parent_path()].push_back(file);
  for (const auto& [folder, files] : folders) {
    const bool is_main = folders.size() == 1 || folder == run.place;
    EventReader reader(is_main ? "" : (folder.lexically_relative(run.place) / "").string(),
                       recording);
    for (const fs::path& file : files) reader.read_file(file);
    reader.finish();
  }
}

/// Each rank of a job may open a writer, although only one of them logs.
bool is_blank(const Run& run) {
  constexpr std::uintmax_t kSmall = 4096;
  if (std::ranges::any_of(run.files, [](auto& file) { return fs::file_size(file) > kSmall; }))
    return false;
  Recording recording;
  read(run, recording);
  return recording.scalars.empty() && !recording.damage && !recording.missing_end;
}

std::vector<Run> runs_in(const std::vector<fs::path>& files) {
  std::set<std::pair<fs::path, std::string>> writers;
  for (const fs::path& file : files) writers.emplace(file.parent_path(), writer_of(file));
  std::map<fs::path, std::vector<fs::path>> folders;
  for (const fs::path& file : files) folders[run_folder_of(file, writers)].push_back(file);
  std::vector<Run> runs;
  for (auto& [folder, own] : folders) runs.push_back({folder, std::move(own)});
  std::erase_if(runs, is_blank);
  return runs;
}

}  // namespace
}  // namespace tensorboard

const Tracker kTensorBoard{"TensorBoard", tensorboard::has_usual_name, tensorboard::recognises,
                           tensorboard::runs_in, tensorboard::read};

}  // namespace runbench::trackers
