// Reads and writes the JSON files of a result directory.
#pragma once

#include <filesystem>
#include <string>

#include "formats/files.hpp"
#include "runbench/plugin/detail/codec.hpp"
#include "runbench/plugin/results.hpp"
#include "runbench/plugin/value.hpp"
#include "system/credential_store.hpp"
#include "system/environment.hpp"

namespace runbench::store {

constexpr int kFormat = 1;  ///< The `format` key of each file that runbench writes now.

/// A file is from a later release. Unlike a damaged file, it must not be skipped or replaced.
class NewerFormat : public Error {
 public:
  using Error::Error;
};

/// Returns the JSON of a map, with `format` as its first key.
std::string versioned_json(Value map);

/// Reads a JSON file, and throws if it has no format version or a newer one.
Value read_versioned(const std::filesystem::path& file);

template <class T>
void write_document(const std::filesystem::path& file, const T& content,
                    formats::Durability durability = formats::Durability::process) {
  formats::write_atomically(file, versioned_json(detail::encode(content)), durability);
}

template <class T>
T decode_document(const Value& document) {
  try {
    return detail::decode<T>(document);
  } catch (const Error& error) {
    throw Error(document.where(), std::string("the file is damaged: ") + error.what());
  }
}

template <class T>
T read_document(const std::filesystem::path& file) {
  return decode_document<T>(read_versioned(file));
}

/// Returns the JSON of a document that holds commands. Its credentials go to the user's store.
template <class T>
std::string json_with_commands(const T& content) {
  return versioned_json(system::with_credentials_stored(detail::encode(content)));
}

template <class T>
T read_document_with_commands(const std::filesystem::path& file) {
  return decode_document<T>(system::with_credentials_restored(read_versioned(file)));
}

/// A curve may have millions of points, and a `Value` takes over a hundred bytes. So the files that
/// hold the results of runs are written and read one point at a time.
void write_run_file(const std::filesystem::path& file, const RunResult& run,
                    formats::Durability durability);
RunResult read_run_file(const std::filesystem::path& file);

/// Writes the results of a sweep. Their directory is given as ".", so that it may be moved.
void write_results_file(const std::filesystem::path& file, const Results& results);

/// This file holds the suite with its flags applied, so that a later command can name it.
std::filesystem::path suite_file(const std::filesystem::path& directory);

/// Writes the suite, with a reference to its variable in place of each secret.
void write_suite_file(const std::filesystem::path& directory, Value document,
                      system::Environment environment);

/// Returns the suite for display, with `${NAME}` in place of each secret, or null if it is missing
/// or damaged. A variant of a search has no suite of its own.
Value stored_suite(const std::filesystem::path& directory);

/// Reads the suite so that it can be planned again. Its relative paths start from `base`.
Value read_suite_file(const std::filesystem::path& directory, const std::filesystem::path& base);

}  // namespace runbench::store
