// Compares a report with a file in tests/snapshots.
//
// After an intended change of layout, run `RUNBENCH_UPDATE_SNAPSHOTS=1 ./dev test -R Snapshot`, and
// review the files with `git diff`.
#pragma once

#include <cstdlib>
#include <string>

#include "formats/files.hpp"
#include "support/workspace.hpp"

namespace runbench::test {

inline void expect_snapshot(const std::string& name, const std::string& text) {
  const fs::path file = source_path("tests/snapshots") / name;
  if (std::getenv("RUNBENCH_UPDATE_SNAPSHOTS") != nullptr) formats::write_atomically(file, text);
  EXPECT_EQ(formats::read_text(file), text)
      << "If the change is intended, set RUNBENCH_UPDATE_SNAPSHOTS=1 to rewrite " << file;
}

}  // namespace runbench::test
