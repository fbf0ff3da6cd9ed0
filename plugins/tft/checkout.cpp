#include "checkout.hpp"

#include <fmt/core.h>

#include "formats/files.hpp"
#include "timing.hpp"

namespace runbench::tft {
namespace fs = std::filesystem;
namespace {

constexpr const char* kPlaceInRepository = "PyTorch/Forecasting/TFT";

fs::path directory_of(const Value& root) {
  const fs::path given = root.is_null() ? fs::current_path() : fs::path(root.text());
  for (const fs::path& directory : {given / kPlaceInRepository, given}) {
    if (fs::is_regular_file(directory / "train.py")) return directory;
  }
  throw Error(root.where(),
              fmt::format("'{}' {}", given.string(),
                          fs::exists(given) ? "holds no train.py" : "does not exist"),
              fmt::format("give --root DIR: a checkout of NVIDIA's DeepLearningExamples, or its {}",
                          kPlaceInRepository));
}

}  // namespace

Checkout find_checkout(const Value& root) {
  const fs::path directory = directory_of(root);
  const std::string source = formats::read_text(directory / "train.py");
  return {
      .directory = directory,
      .takes_rank_flag =
          scan::contains(source, "'--local_rank'") || scan::contains(source, "\"--local_rank\""),
      .warmup = scan::contains(source, "[0, 1, 2, len(") ? kWarmupSince2023 : kWarmupBefore2023};
}

}  // namespace runbench::tft
