// The `trainer_state.json` of the transformers Trainer, whose `log_history` lists all its records.
#include <fmt/format.h>

#include <limits>
#include <map>

#include "files.hpp"
#include "runbench/plugin/parsing.hpp"
#include "tracker.hpp"

namespace runbench::trackers {
namespace trainer_state {
namespace {

constexpr double kBesideCheckpoints = std::numeric_limits<double>::max();

std::optional<std::int64_t> step_in(const Value& value) {
  return scan::as_step(Number{value.if_number().value_or(-1)});
}

/// Returns the state, or its beginning if the file was cut off among the records.
Value state_in(const fs::path& file, Recording& recording) {
  std::string text = text_of(file);
  std::optional<Value> state = scan::parse_json(text);
  if (!state) {
    recording.damage = file.filename().string() + " is cut off";
    state = scan::parse_json(text.erase(text.rfind('}') + 1).append("]}"));
  }
  if (!state || !state->is_map() || !(*state)["log_history"].is_list())
    throw Error(fmt::format("'{}' is cut off or damaged: it is not valid JSON", file.string()));
  return *std::move(state);
}

/// Returns false if the entry is damaged.
bool read_entry(const Value& entry, Recording& recording) {
  const std::optional<std::int64_t> step = entry.is_map() ? step_in(entry["step"]) : std::nullopt;
  if (!step) return false;
  for (const auto& [name, value] : entry.map()) {
    // Tools that allow only standard JSON replace NaN by null.
    const auto number = name == "loss" && value.is_null() ? NAN : value.if_number();
    if (!number && value.is_number()) return false;
    if (number && name != "step") recording.add(name, *step, *number);
  }
  return true;
}

void read(const Run& run, Recording& recording) {
  const Value state = state_in(run.files.front(), recording);
  recording.is_from_transformers = true;
  for (const Value& entry : state["log_history"].list()) {
    if (read_entry(entry, recording)) continue;
    recording.damage = "an entry of log_history is damaged; the rest was not read";
    break;
  }
  for (const char* name : {"max_steps", "num_train_epochs", "train_batch_size", "logging_steps"})
    recording.set(name, state[name]);
  // The last checkpoint is saved before the closing record is logged.
  const std::optional<std::int64_t> planned = step_in(state["max_steps"]);
  recording.is_finished = planned > 0 && step_in(state["global_step"]) >= planned;
}

bool has_usual_name(const fs::path& file) { return file.filename() == "trainer_state.json"; }

bool recognises(const fs::path& file, std::string_view head) {
  const bool has_keys =
      scan::contains(head, R"("global_step":)") && scan::contains(head, R"("log_history":)");
  // The last of ms-swift's JSON lines has these keys too.
  const bool has_earlier_object = head.find("}\n{") < head.find(R"("log_history":)");
  return has_usual_name(file) ||
         (has_keys && !has_earlier_object && head.find('{') < head.find_first_of("\"["));
}

/// A finished job saves its state beside its checkpoints. That state is the latest, unless the job
/// was later continued to a checkpoint beyond it.
fs::path latest_of(const std::map<double, fs::path>& by_step) {
  constexpr std::size_t kHeadSize = 4096;
  const auto& [place, last] = *by_step.rbegin();
  if (by_step.size() == 1 || place != kBesideCheckpoints) return last;
  const auto& [step, checkpoint] = *std::next(by_step.rbegin());
  const std::optional<Number> end = scan::field(head_of(last, kHeadSize), R"("global_step")");
  const bool was_continued =
      end && end->value < step && fs::last_write_time(last) < fs::last_write_time(checkpoint);
  return was_continued ? checkpoint : last;
}

/// Each `checkpoint-STEP` folder has the state up to that step.
std::vector<Run> runs_in(const std::vector<fs::path>& files) {
  std::map<fs::path, std::map<double, fs::path>> states;
  for (const fs::path& file : files) {
    const fs::path folder = file.parent_path();
    const std::string name = folder.filename();
    const auto step = scan::plain_number(scan::after(name, "checkpoint-").value_or(""));
    if (step && std::isfinite(step->value)) {
      states[folder.parent_path()][step->value] = file;
    } else {
      states[folder][kBesideCheckpoints] = file;
    }
  }
  std::vector<Run> runs;
  for (const auto& [folder, by_step] : states) runs.push_back({folder, {latest_of(by_step)}});
  return runs;
}

}  // namespace
}  // namespace trainer_state

const Tracker kTrainerState{"trainer_state.json", trainer_state::has_usual_name,
                            trainer_state::recognises, trainer_state::runs_in, trainer_state::read};

}  // namespace runbench::trackers
