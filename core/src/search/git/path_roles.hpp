// Guesses from names what the files and directories of a training project are for.
#pragma once

#include <filesystem>

namespace runbench::search {

bool exists_quietly(const std::filesystem::path& path);

bool is_python_environment(const std::filesystem::path& directory);
/// Returns whether the directory holds other people's software, which all revisions may share.
bool is_dependency(const std::filesystem::path& directory);
bool holds_results_or_build(const std::filesystem::path& directory);
/// A transformers Trainer saves its arguments beside the model, and a download has none.
bool holds_trained_model(const std::filesystem::path& directory);

/// Returns whether a directory on the relative path is named like one that trainers write.
bool is_in_outputs(const std::filesystem::path& relative);
bool is_named_like_data(const std::filesystem::path& relative);
bool is_checkpoint(const std::filesystem::path& relative);
/// Returns whether the file may only record that a build or an installation has been done.
bool is_build_stamp(const std::filesystem::path& root, const std::filesystem::path& relative);
bool is_data_file(const std::filesystem::path& root, const std::filesystem::path& relative);

}  // namespace runbench::search
