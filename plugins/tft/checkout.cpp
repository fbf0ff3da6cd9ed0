#include "checkout.hpp"

#include "formats/files.hpp"
#include "timing.hpp"

namespace runbench::tft {
namespace fs = std::filesystem;

Checkout find_checkout(const Value& root) {
  const fs::path directory = formats::find_project(
      {"NVIDIA's DeepLearningExamples", "PyTorch/Forecasting/TFT", "train.py"}, root);
  const std::string source = formats::read_text(directory / "train.py");
  return {
      .directory = directory,
      .takes_rank_flag =
          scan::contains(source, "'--local_rank'") || scan::contains(source, "\"--local_rank\""),
      .warmup = scan::contains(source, "[0, 1, 2, len(") ? kWarmupSince2023 : kWarmupBefore2023};
}

}  // namespace runbench::tft
