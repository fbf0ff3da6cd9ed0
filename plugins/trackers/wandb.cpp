// The `run-ID.wandb` files of Weights & Biases. Each is a LevelDB log of `Record` messages: blocks
// of 32 KiB, in which a record is split into fragments with a checksum each.
#include <fmt/format.h>

#include <boost/crc.hpp>
#include <map>

#include "files.hpp"
#include "protobuf.hpp"
#include "runbench/plugin/parsing.hpp"
#include "tracker.hpp"

namespace runbench::trackers {
namespace wandb {
namespace {

// These are the field numbers of wandb_internal.proto.
enum RecordField { kHistory = 2, kConfig = 5, kRun = 17, kExit = 18 };
enum ItemField { kKey = 1, kNestedKey = 2, kValueJson = 16 };
constexpr int kConfigOfRun = 4;

constexpr std::string_view kMagic = ":W&B\xE1\xBE";
constexpr std::size_t kHeaderSize = 7;  ///< The file and each fragment have a header of this size.
constexpr std::size_t kBlockSize = std::size_t{32} << 10U;
constexpr std::size_t kLargestRecord = std::size_t{64} << 20U;

/// Joins the fragments of a file into records.
class RecordReader {
 public:
  explicit RecordReader(const fs::path& file) : stream_(open_file(file)) {
    read_block();
    if (rest_.size() >= kHeaderSize && !rest_.starts_with(kMagic)) throw DamagedRecord();
    if (rest_.size() >= kHeaderSize && rest_[kMagic.size()] != 0)
      throw Error(fmt::format("'{}' has a newer W&B format than runbench knows", file.string()));
    rest_.remove_prefix(std::min(kHeaderSize, rest_.size()));
  }

  /// Returns the next whole record, which is valid until the next call, or nothing at the end.
  std::optional<std::string_view> next() {
    enum Type { kWhole = 1, kFirst = 2, kMiddle = 3, kLast = 4 };
    record_.clear();
    for (bool is_first = true; const auto fragment = next_fragment(); is_first = false) {
      const char type = fragment->front();
      const bool fits =
          is_first ? type == kWhole || type == kFirst : type == kMiddle || type == kLast;
      if (!fits || record_.size() > kLargestRecord) throw DamagedRecord();
      record_ += fragment->substr(1);
      if (type == kWhole || type == kLast) return record_;
    }
    return std::nullopt;
  }

 private:
  void read_block() {
    const std::streamsize size = stream_.read(block_.data(), std::ssize(block_)).gcount();
    rest_ = std::string_view(block_).substr(0, size);
  }

  /// Returns the fragment's type and data. They follow a checksum of both, and the data's size.
  std::optional<std::string_view> next_fragment() {
    if (rest_.size() < kHeaderSize) read_block();
    if (rest_.size() < kHeaderSize) return std::nullopt;
    const std::size_t size = little_endian<std::uint16_t>(rest_.substr(4, 2));
    if (size > rest_.size() - kHeaderSize) {
      if (stream_.eof()) return std::nullopt;
      throw DamagedRecord();
    }
    const std::string_view fragment = rest_.substr(kHeaderSize - 1, size + 1);
    boost::crc_32_type crc;
    crc.process_bytes(fragment.data(), fragment.size());
    if (crc() != little_endian<std::uint32_t>(rest_.substr(0, 4))) throw DamagedRecord();
    rest_.remove_prefix(kHeaderSize + size);
    return fragment;
  }

  std::ifstream stream_;
  std::string block_ = std::string(kBlockSize, '\0');
  std::string_view rest_;
  std::string record_;
};

/// Calls `visit(name, value)` for each item of a history or a configuration. The parts of a nested
/// key are joined with dots.
template <class Visit>
void for_each_item(std::string_view message, Visit visit) {
  protobuf::for_each(message, 1, [&](std::string_view item) {
    std::string name(protobuf::field(item, kKey).bytes);
    protobuf::for_each(item, kNestedKey, [&](std::string_view part) {
      name.append(name.empty() ? "" : ".").append(part);
    });
    visit(name, scan::parse_json(protobuf::field(item, kValueJson).bytes).value_or(Value()));
  });
}

using Row = std::map<std::string, double, std::less<>>;

/// Older versions write nested values as a JSON object. One with a `_type` is an image, a table or
/// a histogram, whose size and width are no metrics.
void add_numbers(const std::string& name, const Value& value, Row& row) {
  if (value.is_map() && value["_type"].is_null()) {
    for (const auto& [key, member] : value.map())
      add_numbers(fmt::format("{}.{}", name, key), member, row);
  } else if (const std::optional<double> number = value.if_number()) {
    if (value.is_number() || !std::isfinite(*number)) row[name] = *number;
  }
}

/// `_step` counts the calls of `log`, so the trainer's own step is preferred where a row has one.
std::optional<std::int64_t> step_of(const Row& row) {
  for (const char* name : {"train/global_step", "trainer/global_step", "global_step", "train/step",
                           "step", "iteration", "iter", "_step"}) {
    if (const auto found = row.find(name); found != row.end())
      return scan::as_step(Number{found->second});
  }
  return std::nullopt;
}

void read_history(std::string_view history, Recording& recording) {
  Row row;
  std::vector<std::string> media;
  for_each_item(history, [&](const std::string& name, const Value& value) {
    if (name.ends_with("._type")) media.push_back(name.substr(0, name.rfind('.') + 1));
    add_numbers(name, value, row);
  });
  for (const std::string& prefix : media) {
    auto part = row.lower_bound(prefix);
    while (part != row.end() && part->first.starts_with(prefix)) part = row.erase(part);
  }
  const std::int64_t step =
      step_of(row).value_or(protobuf::field(protobuf::field(history, 2).bytes, 1).integer);
  const double time = row.try_emplace("_timestamp", NAN).first->second;
  for (const auto& [name, value] : row) {
    if (!name.starts_with('_')) recording.add(name, step, value, time);
  }
}

void read_exit(std::string_view exit, Recording& recording) {
  const std::int64_t code = protobuf::field(exit, 1).integer;
  recording.is_finished = code == 0;
  if (code != 0)
    recording.failure = fmt::format("W&B recorded that the job exited with code {}", code);
}

void read_record(std::string_view record, Recording& recording) {
  const auto set = [&](const std::string& name, const Value& value) { recording.set(name, value); };
  while (const std::optional<protobuf::Field> field = protobuf::take_field(record)) {
    switch (field->number) {
      case kHistory: read_history(field->bytes, recording); break;
      case kConfig: for_each_item(field->bytes, set); break;
      case kRun: for_each_item(protobuf::field(field->bytes, kConfigOfRun).bytes, set); break;
      case kExit: read_exit(field->bytes, recording); break;
      default: break;
    }
  }
}

/// The last launch of a resumed run says how the run ended.
void read(const Run& run, Recording& recording) {
  recording.missing_end = "W&B recorded no exit, so the job was killed or is still running";
  for (const fs::path& file : run.files) {
    recording.begin_launch();
    recording.is_finished = false;
    recording.failure.reset();
    try {
      RecordReader reader(file);
      while (const auto record = reader.next()) read_record(*record, recording);
    } catch (const DamagedRecord&) {
      recording.damage = file.filename().string() + " has a damaged record; the rest was not read";
    }
  }
}

bool has_usual_name(const fs::path& file) { return file.extension() == ".wandb"; }

bool recognises(const fs::path& file, std::string_view head) {
  return has_usual_name(file) || head.starts_with(kMagic);
}

/// A resumed run keeps its ID, and gets another folder `[offline-]run-DATE-ID` beside the first.
std::vector<Run> runs_in(const std::vector<fs::path>& files) {
  std::map<fs::path, std::map<std::string, fs::path>> launches;
  for (const fs::path& file : files) {
    const std::string folder = file.parent_path().filename();
    const std::optional<std::string_view> date = scan::after(folder, "run-");
    const bool is_usual = date && folder.ends_with(file.stem().string().erase(0, 3));
    const fs::path id = is_usual ? file.parent_path().parent_path() / file.filename() : file;
    launches[id].emplace(std::string(date.value_or("")) + folder, file);
  }
  std::vector<Run> runs;
  for (const auto& [id, by_date] : launches) {
    Run& run = runs.emplace_back(Run{.place = id});
    for (const auto& [date, file] : by_date) run.files.push_back(file);
  }
  return runs;
}

}  // namespace
}  // namespace wandb

const Tracker kWandb{"W&B", wandb::has_usual_name, wandb::recognises, wandb::runs_in, wandb::read};

}  // namespace runbench::trackers
