#include "store/run_reader.hpp"

#include "devices/vendor.hpp"
#include "measure/outcome.hpp"
#include "measure/telemetry.hpp"

namespace runbench::store {
namespace fs = std::filesystem;
namespace {

void drain(measure::LogFile& file, measure::LogReader& reader) {
  for (auto bytes = file.read(); !bytes.empty(); bytes = file.read()) reader.feed(bytes);
}

void read_if_present(const fs::path& path, bool whole, measure::LogReader& reader) {
  if (!fs::is_regular_file(path)) return;
  measure::LogFile file(path);
  drain(file, reader);
  reader.end_file(whole);
}

}  // namespace

RunReader::RunReader(RunDirectory directory, const Plan& plan, host::Catalog& catalog,
                     const std::vector<std::string>& curves)
    : directory_(std::move(directory)),
      plan_(plan),
      catalog_(catalog),
      reader_(plan.reading, catalog, directory_.log_name(Command()), curves) {}

std::optional<std::uint64_t> RunReader::catch_up() {
  if (const fs::path log = directory_.log(Command()); !console_ && fs::exists(log))
    console_.emplace(log);
  if (console_) drain(*console_, reader_);
  std::uint64_t progress = reader_.progress();
  for (const std::string& name : plan_.reading.logs) {
    std::error_code missing;
    const std::uintmax_t size = fs::file_size(directory_.output() / name, missing);
    if (!missing) progress += size;
  }
  return reader_.is_broken() ? std::nullopt : std::optional(progress);
}

measure::Findings RunReader::read_trainer(bool whole) {
  catch_up();
  reader_.end_file(whole);
  for (const std::string& name : plan_.reading.logs) {
    reader_.begin_file(fs::path(directory_.relative()) / RunDirectory::kOutput / name);
    read_if_present(directory_.output() / name, whole, reader_);
  }
  return std::move(reader_).finish();
}

RunResult RunReader::conclude() && {
  std::vector<system::JobExit> exits = directory_.exits(plan_);
  if (exits.empty()) return {.status = Status::ok, .directory = directory_.relative()};
  const bool succeeded = exits.back().succeeded();
  const Command& last = plan_.commands[exits.size() - 1];

  measure::Findings findings = read_trainer(succeeded);
  if (!succeeded && last.name != kTrainer) {
    measure::LogReader helper({}, catalog_, directory_.log_name(last));
    read_if_present(directory_.log(last), true, helper);
    Figures figures = std::move(findings.figures);
    findings = std::move(helper).finish();
    findings.figures = std::move(figures);
  }
  RunResult result = measure::outcome_of_run(std::move(findings), exits);
  result.directory = directory_.relative();
  result.packed = directory_.was_packed();
  for (const devices::Vendor* vendor : devices::vendors()) {
    const fs::path samples = directory_.telemetry(vendor->tool);
    if (!fs::exists(samples)) continue;
    measure::add_telemetry(
        {vendor->read_samples(formats::read_text(samples)), vendor->idle_memory_mib,
         directory_.sampler_died(), plan_.devices > 0 && !plan_.picks_devices},
        result);
  }
  return result;
}

}  // namespace runbench::store
