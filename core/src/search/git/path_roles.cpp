#include "search/git/path_roles.hpp"

#include <re2/re2.h>

#include "formats/files.hpp"
#include "launch/code/code_files.hpp"
#include "runbench/read.hpp"
#include "store/directory_lock.hpp"

namespace runbench::search {
namespace fs = std::filesystem;

bool exists_quietly(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_python_environment(const fs::path& directory) {
  return exists_quietly(directory / "pyvenv.cfg") || exists_quietly(directory / "conda-meta");
}

bool is_dependency(const fs::path& directory) {
  const fs::path name = directory.filename();
  return is_python_environment(directory) || name == "node_modules" || name == ".pixi" ||
         name == "site-packages" || exists_quietly(directory / ".git");
}

bool holds_results_or_build(const fs::path& directory) {
  static const RE2 name(R"(_?build([-_.].*)?|cmake-build-.*|dist|target|.*\.egg-info|__pycache__|)"
                        R"(\.(tox|nox|idea|vscode|ipynb_checkpoints|\w+_cache))");
  return directory.filename() == store::kDefaultParent || is_result_directory(directory) ||
         RE2::FullMatch(directory.filename().native(), name) ||
         exists_quietly(directory / "CMakeCache.txt");
}

bool is_in_outputs(const fs::path& relative) {
  static const RE2 name(R"((?i)(^|[/_.-])(checkpoints?|ckpts?|out|outputs?|runs?|logs?|results?|)"
                        R"(saved?|saves|snapshots?|exps?|experiments?|wandb|mlruns|tensorboard|)"
                        R"(work_dirs?|artifacts)([_.-][^/]*|\d*)/)");
  return RE2::PartialMatch(relative.native(), name);
}

bool is_named_like_data(const fs::path& relative) {
  static const RE2 name(R"((?i)data|corpus|input|vocab|tokeniz|(^|/)(train|valid|val|test)[._/])");
  return RE2::PartialMatch(relative.native(), name);
}

bool is_checkpoint(const fs::path& relative) {
  static const RE2 name(R"((?i)checkpoint|ckpt|(^|[_.-])(best|last|latest|final)([_.-]|$)|)"
                        R"(^(model|weights|params)\.(bin|pkl|npz)$)");
  if (is_in_outputs(relative) || RE2::PartialMatch(relative.filename().native(), name)) return true;
  return launch::has_extension(relative, " .pt .pth .keras .h5 .msgpack ") &&
         !is_named_like_data(relative);
}

bool holds_trained_model(const fs::path& directory) {
  return exists_quietly(directory / "training_args.bin") ||
         exists_quietly(directory / "trainer_state.json");
}

bool is_build_stamp(const fs::path& root, const fs::path& relative) {
  static const RE2 name(
      R"((?i)(^|[/_.-])(stamps?|done|built|build|compiled|install(ed)?|set-?up)($|[/_.-]))");
  const std::uintmax_t size = formats::size_of(root / relative);
  return !is_named_like_data(relative) &&
         (size == 0 || (size < 256 && launch::kind_of(root / relative) == launch::FileKind::other &&
                        RE2::PartialMatch(relative.native(), name)));
}

bool is_data_file(const fs::path& root, const fs::path& relative) {
  constexpr std::uintmax_t kLargestSettings = 16 << 10U;
  return launch::has_extension(relative,
                               " .bin .npy .npz .csv .tsv .jsonl .parquet .arrow .pkl .idx .gz .zip"
                               " .tar .zst .safetensors .gguf .model .png .jpg .wav .log ") ||
         is_named_like_data(relative) || is_checkpoint(relative) ||
         formats::size_of(root / relative) > kLargestSettings;
}

}  // namespace runbench::search
