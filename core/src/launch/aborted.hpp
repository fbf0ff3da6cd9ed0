#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

#include "runbench/run.hpp"
#include "store/directory_lock.hpp"
#include "store/stored_document.hpp"

namespace runbench::launch {

/// Does the work of a sweep or a search in a directory that is locked, and turns its faults into
/// `Aborted`. `way_on`, followed by the directory, tells the user how to go on.
template <class Work>
auto once_begun(const std::filesystem::path& root, Work work,
                const std::string& way_on = "runbench resume") {
  try {
    return work();
  } catch (const Aborted&) {
    throw;
  } catch (const store::NewerFormat&) {
    throw;  // Stored runs are read before any job starts.
  } catch (const std::runtime_error& cause) {
    if (store::has_lost_its_lock(root)) {
      throw Aborted("'" + root.string() + "' was moved or deleted while in use",
                    "if it was moved, its finished runs are kept; to go on: " + way_on + " DIR");
    }
    const auto* error = dynamic_cast<const Error*>(&cause);
    throw Aborted(error != nullptr ? error->where() : Location(), cause.what(),
                  "finished runs are kept; once that is mended: " + way_on + ' ' + root.string());
  }
}

}  // namespace runbench::launch
