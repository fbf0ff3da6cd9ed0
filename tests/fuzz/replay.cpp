// replay_seeds TARGET DIRECTORY: gives each file to the target, with no need of libFuzzer.
// A seed must be accepted, or it would lead nowhere. A finding, named `found-*`, may be refused.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <stdexcept>

#include "fuzz/targets.hpp"

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: replay_seeds TARGET DIRECTORY\n";
    return 2;
  }
  const std::filesystem::path directory = std::filesystem::absolute(argv[2]);
  const runbench::fuzz::Trial target = runbench::fuzz::prepare(argv[1]);
  int status = 0;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    const std::filesystem::path& file = entry.path();
    std::cout << file.filename().string() << std::endl;  // Flushed, in case it crashes.
    std::ostringstream bytes;
    bytes << std::ifstream(file, std::ios::binary).rdbuf();
    try {
      const auto refusal = target(bytes.view());
      if (refusal && !file.filename().string().starts_with("found-"))
        throw std::runtime_error("refused: " + *refusal);
    } catch (const std::exception& finding) {
      std::cout << "  " << finding.what() << '\n';
      status = 1;
    }
  }
  return status;
}
