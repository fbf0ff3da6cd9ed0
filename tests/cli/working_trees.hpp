#pragma once

#include "cli/python_environments.hpp"

namespace runbench::test {

/// A repository on which the tests run `ab REV`.
class WorkingTree : public PythonEnvironments {
 protected:
  WorkingTree() {
    write("repo/.gitignore", "*.bin\n.venv\ncheckpoints\nbuild\n*.so\nlocal.sh\n");
    write("repo/speed", "100\n");
    commit("echo tps: $(cat speed)");
  }

  /// `words` is shell text that runs in that directory.
  Finished ab(const std::string& words, const std::string& directory = "repo") {
    return execute({"sh", "-c", "cd " + directory + R"(; exec "$0" "$@" )" + words,
                    build_path("bin/runbench"), "ab", "--metric=throughput=tps: (\\S+)",
                    "--format=json", "--margin=peak_host_memory=off", "--out", path("out")});
  }

  void expect_change(double change, const std::string& words = "main -- sh train.sh",
                     const std::string& directory = "repo") {
    const Finished finished = ab(words, directory);
    ASSERT_EQ(finished.code, change < 0 ? 1 : 0) << finished.err << finished.out;
    EXPECT_EQ(throughput(finished.json())["change"].number(), change);
  }

  /// The file is sparse, and too large to be copied.
  void write_huge(const std::string& name) {
    write(name, "precious");
    fs::resize_file(path(name), std::uintmax_t{300} << 20U);
  }

  /// Returns a checksum of every file in the checkout, including those in `.git`.
  std::string state() {
    return execute({"sh", "-c", "find repo -type f | sort | xargs cksum"}).out;
  }
};

/// `data/big.bin` is linked because of its size. `data/lib` is linked as a whole, like a directory
/// with too many entries, because it is a git checkout.
class LinkedData : public WorkingTree {
 protected:
  LinkedData() {
    write("repo/.gitignore", "data\n.venv\n*.log\n");
    write_huge("repo/data/big.bin");
    for (const char* name : {"a", "sub/b", "sub/deep/c", ".git/HEAD"})
      write(fs::path("repo/data/lib") / name, "precious\n");
  }

  /// Reading the large files would take long, and no write leaves the time of change as it was.
  std::string times() {
    return execute({"sh", "-c", R"(find -L repo/data repo/.venv -printf '%p %s %C@\n' | sort)"})
        .out;
  }

  void expect_private(const std::string& script, const std::string& flags = "") {
    commit(R"sh(set -e
py() { python3 -c "import os, pathlib, shutil, sqlite3; $1"; }
test "$(head -qc8 data/big.bin data/lib/a data/lib/sub/b)" = preciouspreciousprecious
)sh" + script +
           "\necho tps: 100");
    const std::string before = times();
    expect_change(0, "main " + flags + " -- sh train.sh");
    EXPECT_EQ(times(), before);
  }
};

}  // namespace runbench::test
