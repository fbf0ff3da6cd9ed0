// MLflow's two local stores: a folder for each run, or one SQLite file.
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "database.hpp"
#include "files.hpp"
#include "runbench/plugin/parsing.hpp"
#include "tracker.hpp"

namespace runbench::trackers {
namespace mlflow {
namespace {

constexpr double kMillisecondsInASecond = 1000;

/// The file store has the number of a status, and the database has its name.
void set_status(std::string_view status, Recording& recording) {
  if (status == "3" || status == "FINISHED") {
    recording.is_finished = true;
  } else if (status == "4" || status == "FAILED") {
    recording.failure = "MLflow recorded that the run failed";
  } else {
    recording.missing_end =
        "MLflow recorded no normal end, so the job was killed or is still running";
  }
}

// The file store.

/// Calls `visit(key, file)` for each file below the folder. Slashes in a key make subfolders.
template <class Visit>
void for_each_key(const fs::path& folder, Visit visit) {
  if (!fs::is_directory(folder)) return;
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file() && !entry.path().filename().string().starts_with('.'))
      files.push_back(entry.path());
  }
  std::ranges::sort(files);
  for (const fs::path& file : files) visit(file.lexically_relative(folder).string(), file);
}

/// Reads `MILLISECONDS VALUE STEP`. Old versions write no step, and new ones may add a dataset.
std::optional<Point> point_in(std::string_view line) {
  const auto take_number = [&] {
    scan::skip_space(line);
    return scan::plain_number(scan::take_while(line, [](char c) { return c != ' ' && c != '\r'; }));
  };
  const std::optional<Number> time = take_number();
  const std::optional<Number> value = take_number();
  scan::skip_space(line);
  const std::optional<Number> step = line.empty() ? Number() : take_number();
  if (!time || !std::isfinite(time->value) || !value || !step ||
      !(std::abs(step->value) < static_cast<double>(kLargestStep)))
    return std::nullopt;
  return Point{static_cast<std::int64_t>(step->value), value->value,
               time->value / kMillisecondsInASecond};
}

void read_metric(const std::string& key, const fs::path& file, Recording& recording) {
  const std::string text = text_of(file);
  Points points;
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(1)) {
    const auto point = point_in(scan::take_while(rest, [](char c) { return c != '\n'; }));
    if (!point || rest.empty()) {
      recording.damage = fmt::format("line {} of the metric '{}' is {}", points.size() + 1, key,
                                     rest.empty() ? "cut off" : "damaged; the rest was not read");
      break;
    }
    points.push_back(*point);
  }
  // Asynchronous logging may write batches out of order.
  std::stable_sort(points.begin(), points.end(), [](const Point& a, const Point& b) {
    return std::tie(a.time, a.step) < std::tie(b.time, b.step);
  });
  for (const Point& point : points) recording.add(key, point.step, point.value, point.time);
}

void read_folder(const Run& run, Recording& recording) {
  constexpr std::size_t kLongestParameter = 256;
  const fs::path folder = run.files.front().parent_path();
  const Value meta = yaml_scalars_in(run.files.front());
  if (meta["status"].is_null()) {
    recording.damage = "the run's meta.yaml is damaged";
  } else {
    set_status(meta["status"].text(), recording);
  }
  for_each_key(folder / "metrics", [&](const std::string& key, const fs::path& file) {
    read_metric(key, file, recording);
  });
  recording.infer_launches();
  for_each_key(folder / "params", [&](const std::string& key, const fs::path& file) {
    recording.set_text(key, head_of(file, kLongestParameter));
  });
}

bool is_named_meta(const fs::path& file) { return file.filename() == "meta.yaml"; }

/// An experiment and a logged model also have a `meta.yaml`.
bool describes_a_run(const fs::path& file, std::string_view head) {
  return is_named_meta(file) && fs::is_directory(file.parent_path() / "metrics") &&
         !scan::contains(head, "model_id:");
}

/// Like the database's query, this leaves out a finished run without metrics, such as the parent of
/// a sweep.
std::vector<Run> runs_in_folders(const std::vector<fs::path>& files) {
  std::multimap<double, Run> by_start;
  for (const fs::path& file : files) {
    const Value meta = yaml_scalars_in(file);
    const fs::path folder = file.parent_path();
    if (meta["lifecycle_stage"] == "deleted" ||
        (meta["status"] == "3" && fs::is_empty(folder / "metrics")))
      continue;
    const Value& name = meta["run_name"];
    const double start = meta["start_time"].if_number().value_or(0);
    by_start.emplace(std::isnan(start) ? 0 : start,
                     Run{folder, {file}, name.is_null() ? "" : name.text()});
  }
  std::vector<Run> runs;
  for (auto& [start, run] : by_start) runs.push_back(std::move(run));
  return runs;
}

// The database.

bool is_named_database(const fs::path& file) {
  return scan::is_any_of(file.extension().string(), {".db", ".sqlite", ".sqlite3"});
}

/// Another program's database may be large or locked, so it is not opened. A damaged database is
/// reported only if its name says that it is MLflow's.
bool is_mlflow_database(const fs::path& file, std::string_view head) {
  if (!head.starts_with("SQLite format 3")) return false;
  const bool has_mlflow_name = file.stem() == "mlflow" || file.stem() == "mlruns";
  if (!has_mlflow_name && !may_have_column(file, "run_uuid")) return false;
  try {
    std::int64_t tables = 0;
    Database(file).query(
        "SELECT count(*) FROM sqlite_master WHERE type = 'table' AND "
        "name IN ('runs', 'metrics', 'params') AND sql LIKE '%run_uuid%'",
        {}, [&](const Database::Row& row) { tables = row.integer(0); });
    return tables == 3;
  } catch (const Error&) {
    if (has_mlflow_name) throw;
    return false;
  }
}

std::vector<Run> runs_in_databases(const std::vector<fs::path>& files) {
  std::vector<Run> runs;
  for (const fs::path& file : files) {
    Database(file).query(
        "SELECT name, run_uuid FROM runs WHERE lifecycle_stage IS NOT 'deleted' AND (status IS NOT "
        "'FINISHED' OR EXISTS (SELECT 1 FROM metrics WHERE metrics.run_uuid = runs.run_uuid)) "
        "ORDER BY start_time",
        {}, [&](const Database::Row& row) {
          runs.push_back({file, {file}, std::string(row.text(0)), std::string(row.text(1))});
        });
  }
  return runs;
}

/// The database has NaN as a flag, and infinity as the largest double.
double stored_number(double value, bool is_nan) {
  if (is_nan) return NAN;
  return std::abs(value) == std::numeric_limits<double>::max() ? value * 2 : value;
}

void read_database(const Run& run, Recording& recording) {
  using Row = Database::Row;
  const Database database(run.files.front());
  database.query("SELECT status FROM runs WHERE run_uuid = ?", run.key,
                 [&](const Row& row) { set_status(row.text(0), recording); });
  database.query("SELECT key, value FROM params WHERE run_uuid = ? ORDER BY key", run.key,
                 [&](const Row& row) {
                   recording.set_text(std::string(row.text(0)), std::string(row.text(1)));
                 });
  database.query(
      "SELECT key, step, value, is_nan, timestamp FROM metrics WHERE run_uuid = ? "
      "ORDER BY timestamp, step, rowid",
      run.key, [&](const Row& row) {
        recording.add(row.text(0), row.integer(1),
                      stored_number(row.number(2), row.integer(3) != 0),
                      row.number(4) / kMillisecondsInASecond);
      });
  recording.infer_launches();
}

}  // namespace
}  // namespace mlflow

const Tracker kMlflowFiles{"MLflow", mlflow::is_named_meta, mlflow::describes_a_run,
                           mlflow::runs_in_folders, mlflow::read_folder};
const Tracker kMlflowDatabase{"MLflow database", mlflow::is_named_database,
                              mlflow::is_mlflow_database, mlflow::runs_in_databases,
                              mlflow::read_database};

}  // namespace runbench::trackers
