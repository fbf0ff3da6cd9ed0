// Reads what the in-job probe recorded: a run's whole folder, or the file of one process.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "job.hpp"
#include "runbench/plugin/sdk.hpp"

namespace runbench::probe {
namespace {

namespace fs = std::filesystem;

constexpr std::streamsize kLongestLine = 4096;

/// Adds each whole line. A killed process may have left a part of its last one.
void read_file(const fs::path& path, Job& job) {
  std::ifstream file(path, std::ios::binary);
  std::string buffer(kLongestLine, '\0');
  for (bool is_first = true; file.getline(buffer.data(), kLongestLine) && !file.eof();
       is_first = false) {
    const std::string_view line(buffer.data(), static_cast<std::size_t>(file.gcount() - 1));
    if (is_first && !is_header(line)) break;
    job.add(line);
  }
  if (!file.eof())
    job.refuse("the probe's file " + path.filename().string() + " is damaged or cannot be read");
}

/// Returns the files in the order in which their processes began to train.
std::vector<fs::path> record_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_regular_file() && entry.path().extension() == ".jsonl") files.push_back(entry);
  }
  std::ranges::sort(files);
  return files;
}

/// Returns why the probe turned itself off, if it did.
std::optional<std::string> reason_for_off(const fs::path& folder) {
  if (!fs::is_regular_file(folder / "off")) return std::nullopt;
  constexpr std::streamsize kLongestReason = 300;
  std::string reason(kLongestReason, '\0');
  std::ifstream(folder / "off").get(reason.data(), kLongestReason);
  reason.resize(reason.find('\0'));
  return reason.empty() ? "it could not write its files" : reason;
}

class RecordParser final : public LogParser {
 public:
  void parse(std::string_view line, Samples& /*out*/) override { job_.add(line); }

  void finish(Samples& out) override {
    if (off_) {
      out.warn("the probe turned itself off, and gives no figures: " + *off_);
      out.fact("probe", "off");
    }
    job_.report(out, !off_);
  }

  bool detect(std::string_view line) const override { return is_header(line); }

  std::optional<SavedRuns> find_runs(const std::string& path) const override {
    const fs::path folder = (fs::path(path) / "").parent_path();
    std::error_code ignored;
    if (folder.filename() != "runbench-probe" || !fs::is_directory(folder, ignored)) return {};
    return SavedRuns{.runs = {{.path = path}}};
  }

  Value read_run(const SavedRun& run, Samples& /*out*/) override {
    off_ = reason_for_off(run.path);
    for (const fs::path& file : record_files(run.path)) read_file(file, job_);
    return {};
  }

 private:
  Job job_;
  std::optional<std::string> off_;
};

Description describe() {
  return {
      .name = "probe",
      .summary = "reads the records of runbench's in-job probe for PyTorch; launches nothing",
      .metrics =
          {
              {.name = kThroughput, .unit = "samples/s", .warmup = kAutoWarmup},
              {.name = kStepTime, .unit = "ms", .warmup = kAutoWarmup},
              {.name = kDataWait,
               .unit = "ms",
               .better = Better::lower,
               .summary = Summary::mean,
               .warmup = kAutoWarmup},
              {.name = kLoss},
              {.name = kPeakMemory, .unit = "GiB"},
              {.name = kPauseTime,
               .unit = "ms",
               .better = Better::lower,
               .summary = Summary::mean,
               .detail = true},
              {.name = kFinalEvaluationTime,
               .unit = "s",
               .better = Better::lower,
               .summary = Summary::last,
               .detail = true},
              {.name = "optimizer_steps", .summary = Summary::last, .detail = true},
          },
      .gates = {{kThroughput}, {kStepTime}, {kLoss}, {kPeakMemory}},
  };
}

}  // namespace
}  // namespace runbench::probe

RUNBENCH_PLUGIN(runbench::probe::describe(), runbench::probe::RecordParser)
