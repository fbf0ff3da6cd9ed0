// Runs a suite through the library, and reports on it in a format of its own.
#include <functional>
#include <iostream>
#include <map>
#include <runbench/runbench.hpp>
#include <sstream>

namespace {

using namespace runbench;

/// Lists the cases from the fastest down, and then those that have no speed to show.
class Standings final : public Reporter {
 public:
  std::string format() const override { return "standings"; }

  std::string report(const Results& results) override {
    std::multimap<double, std::string, std::greater<>> ranked;
    std::string others;
    for (const CaseResult& result : results.cases) {
      const auto rate = value_of(result.metrics, "throughput");
      if (result.status == Status::ok && rate) {
        ranked.emplace(*rate, result.id);
      } else {
        others += "-  " + result.id + '\n';
      }
    }
    std::ostringstream out;
    int place = 0;
    for (const auto& [rate, id] : ranked) out << ++place << ". " << id << "  " << rate << '\n';
    return out.str() + others;
  }
};

class Progress final : public Observer {
 public:
  void warning(const std::string& message) override { std::cerr << "warning: " << message << '\n'; }
  void run_started(const RunLabel& run) override {
    std::cerr << run.number << '/' << run.total << ' ' << run.case_id << '\n';
  }
};

int run_suite(const char* file) {
  Registry registry;
  registry.add(make_plugin<Standings>({.name = "standings"}));
  Progress progress;
  const Results results = run(Suite::load(file), registry, progress);
  std::cout << find_reporter("standings", registry)->report(results);
  return results.ok() ? 0 : 3;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc == 2) return run_suite(argv[1]);
    std::cerr << "usage: standings SUITE.yaml\n";
  } catch (const runbench::Error& error) {
    std::cerr << error.where().text() << ": " << error.what() << '\n' << error.hint() << '\n';
  }
  return 2;
}
