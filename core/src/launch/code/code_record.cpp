#include "launch/code/code_record.hpp"

#include <algorithm>
#include <chrono>

#include "launch/code/code_changes.hpp"
#include "launch/code/external_search.hpp"
#include "launch/code/mentions.hpp"
#include "launch/code/variables.hpp"
#include "launch/code/writers.hpp"
#include "store/stored_document.hpp"
#include "system/bindings.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;

constexpr auto names(detail::Spelling /*tag*/, FileKind /*kind*/) {
  return std::array{"script", "binary", "configuration", "other", "planned"};
}

constexpr auto names(detail::Spelling /*tag*/, Reference /*reference*/) {
  return std::array{"nearby", "mentioned", "read", "named"};
}

void fields(auto& io, RecordedFile& self) {
  RUNBENCH_MEMBERS(kind, reference, size, modified);
  io("source", self.is_source);
  io("tracked", self.is_tracked);
  io("data", self.is_data);
  io("output", self.is_output);
  io("maybe_edited", self.may_be_edited);
  io("was_read", self.was_read);
  io("crc32", self.checksum);
}

RUNBENCH_FIELDS(ExternalCode, files, places, pythons, installed, is_unread);
RUNBENCH_FIELDS(CodeRecord, time, files, places, pythons, external, variables);

namespace {

/// The most bytes that are read for the checksums of all code, and of all other files.
constexpr std::int64_t kCodeBytes = std::int64_t{128} << 20U;
constexpr std::int64_t kOtherBytes = std::int64_t{16} << 20U;
/// One file may take at most a quarter of the bytes that are left.
constexpr std::int64_t kFilesPerBudget = 4;

/// The record has this many files of a directory, besides its code. The others count by their time.
constexpr int kMostDataFiles = 200;

/// Adds the files that the record lacks.
void add_files(const store::ResultDirectory& directory, const CodeFiles& found,
               CodeRecord& record) {
  const bool is_extended = !record.files.empty();
  const auto setup = directory.last_try({});
  const auto set_up_at = setup ? time_of(setup->path() / "plan.json") : std::nullopt;
  JobTimes jobs(directory.root());
  const std::set<std::string> logs = files_written_by_pipeline();
  std::int64_t code_budget = kCodeBytes;
  std::int64_t other_budget = kOtherBytes;
  std::map<fs::path, int> data_files;
  for (const auto& [path, file] : found.files) {
    const bool may_be_left_out = !is_code(file.kind) && file.reference == Reference::nearby;
    if (may_be_left_out && ++data_files[fs::path(path).parent_path()] > kMostDataFiles) continue;
    const auto status = file_status(path);
    if (!status || record.files.contains(path)) continue;
    RecordedFile& entry = record.files[path] = {file};
    entry.size = status->size;
    entry.modified = status->modified;
    const bool is_large_data = file.is_data && entry.size > kSmallFileBytes;
    const bool is_known_input =
        file.is_named() || (file.reference == Reference::read && file.kind == FileKind::other);
    // The set-up of another variant may make the same large file again.
    entry.is_output =
        (!is_known_input && (is_extended || !file.is_tracked) && jobs.include(entry.modified)) ||
        (is_large_data && set_up_at && entry.modified >= *set_up_at) ||
        (file.is_data && logs.contains(path));
    entry.is_source = file.is_main || (file.kind == FileKind::script && file.is_tracked &&
                                       !file.may_be_generated && !entry.is_output);
    std::int64_t& budget = entry.is_never_output() ? code_budget : other_budget;
    if (is_large_data || entry.size > budget / kFilesPerBudget) continue;
    entry.checksum = checksum_of(path, entry.size);
    budget -= entry.size;
  }
}

/// A file that changed during a superseded run may have been edited then. If it looks like an
/// input, it is one until the new runs write it.
void reconsider_outputs(const store::ResultDirectory& directory,
                        const system::Environment& environment, CodeRecord& record) {
  JobTimes jobs(directory.root());
  std::optional<Mentions> mentions;
  for (auto& [path, file] : record.files) {
    if (!file.is_output || is_code(file.kind) || !jobs.include(file.modified)) continue;
    if (!mentions) mentions.emplace(record, directory.sweep().plan, environment);
    file.is_output = !mentions->is_likely_input(path, file);
  }
}

}  // namespace

bool RecordedFile::is_never_output() const {
  if (is_source || is_output) return is_source;
  return kind == FileKind::script || (kind == FileKind::binary && is_named()) ||
         (kind == FileKind::configuration && (is_tracked || is_named()));
}

bool RecordedFile::starts_the_same(const fs::path& path, const FileStatus& now) const {
  return checksum ? checksum == checksum_of(path, size) : modified == now.modified;
}

void ExternalCode::extend(ExternalCode now, JobTimes& jobs) {
  for (auto& [path, file] : now.files)
    file.is_output = !file.is_source && jobs.include(file.modified);
  files.merge(now.files);
  places.merge(now.places);
  pythons.merge(now.pythons);
  installed = now.installed;
}

std::vector<std::string> texts_in(const RecordedCode& code) {
  std::vector<std::string> texts;
  for (const auto& [path, file] : code.files) {
    if (!file.is_output && (file.kind == FileKind::script || file.kind == FileKind::configuration))
      texts.push_back(first_bytes(path, std::min(file.size, kSmallFileBytes)));
  }
  return texts;
}

std::vector<std::string> words_in(const SuitePlan& plan) {
  std::vector<std::string> words;
  const auto add = [&](const Word& word) { words.push_back(word.shown()); };
  system::for_each_word(plan.setup, add);
  for (const PlannedCase& point : plan.cases) system::for_each_word(point.plan, add);
  return words;
}

std::optional<CodeRecord> read_code_record(const store::ResultDirectory& directory) {
  try {
    return store::read_document<CodeRecord>(directory.code_file());
  } catch (const store::NewerFormat&) {
    throw;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void write_code_record(const store::ResultDirectory& directory, const CodeRecord& record) {
  store::write_document(directory.code_file(), record);
}

void record_code(const store::ResultDirectory& directory, const system::Environment& environment) {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  const std::optional<CodeRecord> earlier = read_code_record(directory);
  CodeFiles found = find_code(directory, environment);
  ExternalSites external = find_external_code(directory, environment);
  if (!changes_since(earlier, directory, environment, found, external, CheckPoint::later_call)
           .empty())
    return;

  CodeRecord record = earlier.value_or(CodeRecord{{}, now.count()});
  add_files(directory, found, record);
  if (!earlier) record.variables = variables_read_by(directory.sweep().plan, record, environment);
  record.places.merge(found.places);
  record.pythons.merge(found.pythons);
  if (!earlier) reconsider_outputs(directory, environment, record);
  JobTimes jobs(directory.root());
  for (auto& [site, code] : external) {
    if (!code.is_unread) record.external[site].extend(std::move(code), jobs);
  }
  write_code_record(directory, record);
}

}  // namespace runbench::launch
