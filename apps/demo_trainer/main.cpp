// A small trainer that needs no accelerator, for the demo and the tests.
#include <sys/resource.h>

#include <boost/program_options.hpp>
#include <chrono>
#include <cstdio>
#include <iostream>
#include <optional>
#include <thread>

#include "network.hpp"

namespace demo {
namespace {

namespace po = boost::program_options;

struct Settings {
  int batch = 64;
  int width = 128;
  int threads = 1;
  int steps = 100;
  int budget_mib = 0;
  std::uint64_t seed = 1;
  float learning_rate = 0.05F;
  double slowdown = 0;
  double load_ms = 0;
};

/// Nothing if only help was asked for.
std::optional<Settings> read_settings(int argc, char** argv) {
  Settings settings;
  po::options_description options(
      "Trains a small network on the CPU, and logs each step.\n\nOptions", 100);
  const auto add = [&](const char* name, auto& setting, const char* help) {
    options.add_options()(name, po::value(&setting)->default_value(setting), help);
  };
  add("batch", settings.batch, "samples in each step");
  add("width", settings.width, "units in each hidden layer");
  add("threads", settings.threads, "threads; the losses do not depend on it");
  add("steps", settings.steps, "training steps");
  add("lr", settings.learning_rate, "learning rate");
  add("seed", settings.seed, "seed of the weights and the data");
  add("slowdown", settings.slowdown, "the fraction of its speed to waste, as a regression would");
  add("load-time", settings.load_ms, "ms to wait for each batch, as for a disk; it is logged too");
  add("memory-budget", settings.budget_mib, "MiB past which allocation fails; 0 for no limit");
  options.add_options()("help", "show this text");

  po::variables_map given;
  po::store(po::command_line_parser(argc, argv).options(options).positional({}).run(), given);
  po::notify(given);
  if (given.count("help") > 0) {
    std::cout << options;
    return std::nullopt;
  }
  if (std::min({settings.batch, settings.width, settings.threads, settings.steps}) < 1 ||
      settings.budget_mib < 0) {
    throw po::error("batch, width, threads and steps must be 1 or more, and the budget 0 or more");
  }
  if (!(settings.slowdown >= 0 && settings.slowdown < 1))
    throw po::error("the slowdown must be at least 0, and less than 1");
  if (!(settings.load_ms >= 0 && settings.load_ms <= 60'000))
    throw po::error("the load time must be from 0 to 60000 ms");
  return settings;
}

/// The kernel enforces the budget. It is lifted afterwards, so threads' stacks do not count.
Network allocate(const Settings& settings) {
  rlimit earlier{};
  ::getrlimit(RLIMIT_DATA, &earlier);
  const rlimit budget{static_cast<rlim_t>(settings.budget_mib) << 20U, earlier.rlim_max};
  if (settings.budget_mib > 0) ::setrlimit(RLIMIT_DATA, &budget);
  const auto size = [](int setting) { return static_cast<std::size_t>(setting); };
  Network network({size(settings.batch), size(settings.width), size(settings.threads)},
                  settings.seed);
  ::setrlimit(RLIMIT_DATA, &earlier);
  return network;
}

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void train(const Settings& settings) {
  Network network = allocate(settings);
  for (int step = 1; step <= settings.steps; ++step) {
    const auto start = std::chrono::steady_clock::now();
    std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(settings.load_ms));
    const double waited = seconds_since(start);
    const double loss = network.train_step(settings.learning_rate);
    double seconds = seconds_since(start);
    for (const double until = seconds / (1 - settings.slowdown); seconds < until;)
      seconds = seconds_since(start);
    std::printf("step %d  loss %.9g  %.1f samples/s  %.3f ms", step, loss, settings.batch / seconds,
                seconds * 1000);
    if (settings.load_ms > 0) std::printf("  data %.3f ms", waited * 1000);
    std::puts("");
    std::fflush(stdout);
  }
  std::puts("training done");
}

}  // namespace
}  // namespace demo

int main(int argc, char** argv) {
  try {
    if (const auto settings = demo::read_settings(argc, argv)) demo::train(*settings);
    return 0;
  } catch (const boost::program_options::error& error) {
    std::fprintf(stderr, "demo-trainer: error: %s\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "demo-trainer: %s\n", error.what());
    return 1;
  }
}
