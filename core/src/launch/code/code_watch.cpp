#include "launch/code/code_watch.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <thread>

#include "compare/next_step.hpp"
#include "launch/code/writers.hpp"
#include "loader/contract.hpp"
#include "measure/outcome.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

/// Configuration files that only lie near the code are left out, because many trainers save their
/// settings beside their outputs.
bool is_code_or_configuration(const fs::path& path, const RecordedFile& file) {
  const bool configures = file.kind == FileKind::configuration ||
                          (file.kind == FileKind::other && is_json_configuration(path));
  return is_code(file.kind) || (configures && !file.is_only_nearby());
}

/// Other data cannot be told from an output that only some cases write.
bool is_data_in_use(const fs::path& path, const RecordedFile& file) {
  return file.kind == FileKind::other && !file.is_output && !is_named_like_output(path) &&
         file.reference >= (file.is_tracked ? Reference::mentioned : Reference::read);
}

bool may_be_output(const RecordedFile& file) {
  return !is_code(file.kind) && file.kind != FileKind::planned && !file.is_output;
}

/// Only its place tells that such a script is code, so it may also be a job's output.
bool is_loose_script(const RecordedFile& file) {
  return file.kind == FileKind::script && file.is_only_nearby();
}

std::string word_pattern(const std::string& word) {
  return R"(\b)" + RE2::QuoteMeta(word) + R"(\b)";
}

}  // namespace

CodeWatch::CodeWatch(const store::ResultDirectory& directory,
                     const system::Environment& environment)
    : directory_(directory),
      environment_(environment),
      record_(read_code_record(directory).value_or(CodeRecord())),
      inputs_(record_, std::bind_front(&CodeWatch::mentions, this)) {
  // Nobody edits the data of a revision's clone, and the search itself watches what that links to.
  watches_data_ = std::ranges::none_of(directory.sweep().plan.cases, [](const PlannedCase& point) {
    return loader::trainer_of(point.plan).env.contains(kRevisionVariable);
  });
  std::error_code missing;
  for (auto [path, file] : record_.files) {
    // To follow a clone's link would mark it as used by the job.
    if (may_be_output(file) && (watches_data_ || !fs::is_symlink(path, missing))) {
      data_[path] = {
          .original = file, .status = file_status(path), .writes = file.may_be_edited ? 1 : 0};
      if (watches_data_) inputs_.add(path);
    }
    const bool is_watched =
        is_code_or_configuration(path, file) || (watches_data_ && is_data_in_use(path, file));
    const auto status = is_watched ? file_status(path) : std::nullopt;
    if (!status) continue;
    // An earlier job or a later set-up may have replaced the recorded contents.
    if (file.checksum && (status->modified != file.modified || status->size != file.size))
      file.checksum = checksum_of(path, status->size);
    file.size = status->size;
    file.modified = status->modified;
    files_[path] = {file, status, file.is_source};
  }
  for (const auto& [name, python] : record_.pythons) {
    for (const std::string& site : python.sites)
      package_directories_[site] = fs::last_write_time(site, missing);
  }
}

CodeWatch::~CodeWatch() {
  while (file_clock() == last_run_ended_) std::this_thread::yield();
}

void CodeWatch::run_started(Slot slot) {
  started_at_[{slot.point, slot.repeat}] = looks_;
  inputs_.run_started(running_.empty());
  running_.insert(slot.point);
}

bool CodeWatch::run_ended(Slot slot, RunResult& result) {
  last_run_ended_ = file_clock();
  if (!cause_) {
    has_new_reads_ |= inputs_.take_reads();
    look();
    note_data(slot, result);
    note_mixed_inputs(slot, result);
    // A run that failed may not have got as far as writing its files. It may also have lost its
    // host, and asking that host would take long.
    if (result.status == Status::ok) {
      note_inputs(slot);
      check_other_sites(slot, result);
    }
    find_changes();
    if (!cause_) note_outputs(slot, result);
  }
  ended_at_.emplace(looks_, result.directory);
  if (const auto run = running_.find(slot.point); run != running_.end()) running_.erase(run);
  if (result.status == Status::ok) passed_.insert(slot.point);
  if (cause_) reject(result);
  return !cause_;
}

void CodeWatch::check_other_sites(Slot slot, const RunResult& result) {
  try {
    changes_ = external_changes_during_run(directory_, environment_, record_, slot.point->plan,
                                           {directory_.root(), result.directory});
  } catch (const Error& error) {
    cause_ = {FailureKind::cancelled, error.what(), "'runbench resume' runs it again"};
  }
}

void CodeWatch::job_started() {
  std::set<fs::path> folders;
  for (const auto& [path, file] : data_) folders.insert(fs::path(path).parent_path());
  if (watches_data_) job_inputs_.emplace(record_, folders);
}

std::vector<std::string> CodeWatch::find_edits(const Plan& plan, const store::RunDirectory& run,
                                               bool has_passed) {
  if (job_inputs_) job_inputs_->stop();
  look();
  std::vector<std::string> edits = changed_packages();
  std::ranges::transform(edited_files(), std::back_inserter(edits), comparison::display_path);
  if (edits.empty() && has_passed && plan.follows.is_null() && job_inputs_)
    std::ranges::transform(job_inputs_->compare_with_other_jobs(run, mentions()),
                           std::back_inserter(edits), comparison::display_path);
  return edits;
}

void CodeWatch::look() {
  ++looks_;
  for (auto& [path, file] : files_) {
    const auto status = file_status(path);
    if (std::exchange(file.status, status) == status) continue;
    file.written_at = looks_;
    // A job may delete its earlier outputs, and a job that lacks a module fails by itself.
    const bool differs =
        status ? status->size != file.original.size || !file.original.starts_the_same(path, *status)
               : file.original.is_source;
    if (!differs || !is_used(path, file)) {
      file.differs_since.reset();
    } else if (!file.differs_since) {
      file.differs_since = looks_;
    }
  }
}

/// A file that only commands name may be an output of just the cases that name it.
void CodeWatch::note_inputs(Slot slot) {
  const std::size_t start = started_at_.at({slot.point, slot.repeat});
  const std::set<std::string> named = paths_named_by(slot.point->plan, directory_, environment_);
  for (auto& [path, file] : files_) {
    const RecordedFile& original = file.original;
    const bool is_of_some_cases = original.is_named() && !is_code(original.kind) &&
                                  (!original.is_tracked || original.kind == FileKind::other);
    file.is_input |=
        file.status && file.written_at <= start && (!is_of_some_cases || named.contains(path));
  }
}

const Mentions& CodeWatch::mentions() {
  if (!mentions_) mentions_.emplace(record_, directory_.sweep().plan, environment_);
  return *mentions_;
}

void CodeWatch::note_mixed_inputs(Slot slot, const RunResult& result) {
  for (const auto& [path, since] :
       inputs_.run_ended({.started = started_at_.at({slot.point, slot.repeat}),
       .ended = looks_,
       .has_passed = result.status == Status::ok,
       .follows_another = !slot.point->plan.follows.is_null()})) {
    RecordedFile& file = record_.files[path];
    file.reference = std::max(file.reference, Reference::read);
    files_[path] = {file, file_status(path), true, since, since};
  }
}

/// Finds edits of data whose path the job computes. The runs of one case write the same files, so a
/// file that only one of them has changed was changed by someone else, unless it is a cache.
void CodeWatch::note_data(Slot slot, RunResult& result) {
  data_now_.clear();
  for (auto& [path, file] : data_) {
    const auto status = file_status(path);
    if (status != file.status) {
      data_now_[path] = status;
      if (watches_data_ && file.writes == 0 && status) note_first_write(path, file, slot, result);
    } else if (file.writes == 1 && file.first_writer == slot.point && result.status == Status::ok) {
      note_edit(path, file.first_written_at);
    }
  }
}

void CodeWatch::note_first_write(const std::string& path, Data& file, Slot slot,
                                 RunResult& result) {
  const FileStatus status = data_now_.at(path).value_or(FileStatus());
  if (status.size == file.original.size && file.original.starts_the_same(path, status)) return;
  const auto has_passed = [&](const PlannedCase* point) { return passed_.contains(point); };
  // A job that fails or is interrupted may save files that it does not save otherwise.
  const bool is_from_outside =
      result.status == Status::ok && std::ranges::all_of(running_, has_passed);
  // A job may well write a file that is tracked or that it reads, if an earlier job has written it.
  const auto evidence = [&] {
    const bool was_written =
        file.status && JobTimes(directory_.root()).include(file.status->modified);
    return was_written ? CodeFile{file.original.kind} : CodeFile(file.original);
  };
  RecordedFile& recorded = record_.files.at(path);
  const bool is_read = recorded.was_read && !mentions().is_plain_output(path, file.original);
  if (is_from_outside && (is_read || mentions().may_read(path, file.original))) {
    note_edit(path, looks_);
  } else if (is_from_outside) {
    recorded.may_be_edited = !mentions().is_unrelated(path, file.original);
  } else if (is_read || mentions().is_likely_input(path, evidence())) {
    recorded.may_be_edited = true;
    file.first_writer = slot.point;
    file.first_written_at = looks_;
    result.warnings.push_back(
        fmt::format("'{}' changed during the run; unless the job wrote it, run the suite again",
                    comparison::display_path(path)));
    store::RunDirectory(directory_.root(), result.directory).store(result);
  }
}

std::vector<CodeWatch::Slot> CodeWatch::passed_runs() const {
  std::vector<Slot> slots;
  for (const PlannedCase& point : directory_.sweep().plan.cases) {
    for (int repeat = 1; const auto run = directory_.last_try({&point, repeat}); ++repeat) {
      if (run->stored().value_or(RunResult()).status == Status::ok)
        slots.push_back({&point, repeat});
    }
  }
  return slots;
}

void CodeWatch::note_edit(const std::string& path, std::size_t since) {
  files_[path] = {data_.at(path).original, file_status(path), true, since, since};
}

/// The record must say which files the jobs write, because other sweeps may write those too. A file
/// that a case writes only once, such as a cache, is an input of its later runs. A single change
/// may be an edit, so two runs must have written a file that is not plainly an output.
void CodeWatch::note_outputs(Slot slot, const RunResult& result) {
  bool has_changed = std::exchange(has_new_reads_, false);
  for (auto& [path, file] : data_) {
    RecordedFile& recorded = record_.files.at(path);
    const auto written = data_now_.find(path);
    if (written != data_now_.end()) {
      file.status = written->second;
      has_changed |= recorded.may_be_edited;
      if (++file.writes > 1) recorded.may_be_edited = false;
    }
    if (recorded.is_tracked) continue;
    if (written != data_now_.end()) {
      if (file.writes > 1) recorded.kind = FileKind::other;  // It configures nothing.
      if (file.writes > 1 || (!files_.contains(path) &&
                              (!watches_data_ || mentions().is_plain_output(path, file.original))))
        file.writer = slot.point;
    } else if (file.status && file.writer == slot.point && result.status == Status::ok) {
      file.writer = nullptr;
      recorded.size = file.status->size;
      recorded.modified = file.status->modified;
      recorded.checksum.reset();
    }
    const bool is_output = file.writer != nullptr;
    has_changed |= std::exchange(recorded.is_output, is_output) != is_output;
  }
  if (has_changed) write_code_record(directory_, record_);
}

/// One case may write a loose script, such as a generated kernel or a copy of the trainer. It
/// counts if it is no copy, and if a command or other code has its name as a word, as an import
/// does.
bool CodeWatch::is_used(const std::string& path, const File& file) {
  if (mentions().is_unrelated(path, file.original)) return false;
  if (!file.status || !is_loose_script(file.original)) return true;
  const fs::path name = fs::path(path).filename();
  const std::int64_t checksum = checksum_of(path, file.status->size);
  const auto is_its_original = [&](const auto& other) {
    return other.second.original.checksum == checksum && fs::path(other.first).filename() == name;
  };
  if (std::ranges::any_of(files_, is_its_original)) return false;

  const fs::path module = name == "__init__.py" ? fs::path(path).parent_path() : name;
  const RE2 word(word_pattern(module.stem()), RE2::Latin1);
  const auto plan_has_word = [&](const PlannedCase& point) {
    return std::ranges::any_of(loader::trainer_of(point.plan).argv, [&](const Word& argument) {
      return RE2::PartialMatch(argument.shown(), word);
    });
  };
  return appears_in_other_files(module.stem(), path) ||
         std::ranges::any_of(directory_.sweep().plan.cases, plan_has_word);
}

bool CodeWatch::appears_in_other_files(const std::string& name, const std::string& path) const {
  const RE2 word(word_pattern(name), RE2::Latin1);
  return std::ranges::any_of(files_, [&](const auto& other) {
    const RecordedFile& file = other.second.original;
    return other.first != path && file.kind != FileKind::binary && file.size <= kSmallFileBytes &&
           RE2::PartialMatch(first_bytes(other.first, file.size), word);
  });
}

/// A job that generates a module has to spell out the file's name, whereas an import does not.
std::vector<std::string> CodeWatch::edited_files() const {
  std::vector<std::string> paths;
  for (const auto& [path, file] : files_) {
    if (!file.differs_since) continue;
    if (file.is_input || (is_loose_script(file.original) &&
                          !appears_in_other_files(fs::path(path).filename(), path)))
      paths.push_back(path);
  }
  return paths;
}

/// Asking Python takes a second or more, so this waits until an installation shows in a directory.
std::vector<std::string> CodeWatch::changed_packages() {
  bool has_changed = false;
  std::error_code missing;
  for (auto& [site, time] : package_directories_) {
    const fs::file_time_type now = fs::last_write_time(site, missing);
    has_changed |= std::exchange(time, now) != now;
  }
  return has_changed ? package_changes(record_.pythons, find_code(directory_, environment_).pythons)
                     : std::vector<std::string>();
}

void CodeWatch::find_changes() {
  std::size_t since = looks_;
  if (!edited_files().empty()) {
    // A job beside this one may be halfway through rewriting a file with the same contents.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    look();
  }
  std::ranges::move(changed_packages(), std::back_inserter(changes_));
  bool has_source = false;
  for (const std::string& path : edited_files()) {
    changes_.push_back(comparison::display_path(path));
    since = std::min(since, files_.at(path).differs_since.value_or(since));
    // From now on, a change to the file counts whenever it was made.
    has_source |= std::exchange(record_.files.at(path).is_source, true);
    record_.files.at(path).is_output = false;
    record_.files.at(path).may_be_edited = false;
  }
  if (changes_.empty()) return;
  write_code_record(directory_, record_);
  cause_ = {FailureKind::cancelled, "the code changed during the sweep: " + list_changes(changes_),
            std::string(kChangedCodeHint) +
                "; if the job itself writes that file, have it write under {run_dir}"};
  // The time 0 is that of an earlier call, any of whose runs may have used the edited file.
  if (since == 0) {
    for (const Slot slot : passed_runs())
      ended_at_.emplace(0, directory_.last_try(slot)->relative());
  }
  const auto first_affected = ended_at_.lower_bound(since);
  may_be_first_runs_output_ = !has_source && first_affected == ended_at_.begin();
  for (auto run = first_affected; run != ended_at_.end(); ++run) {
    if (auto stored = store::RunDirectory(directory_.root(), run->second).stored()) reject(*stored);
  }
}

void CodeWatch::reject(RunResult& result) const {
  if (result.status == Status::skipped || !cause_) return;
  const store::RunDirectory run(directory_.root(), result.directory);
  run.record_cause(*cause_);
  measure::fail(result, *cause_);
  run.store(result);
}

}  // namespace runbench::launch
