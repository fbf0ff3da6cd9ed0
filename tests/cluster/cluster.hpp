#pragma once

#include <unistd.h>

#include <csignal>
#include <memory>

#include "cli/shell_jobs.hpp"
#include "stacks/stack.hpp"

namespace runbench::test {

/// Gives each test a cluster of its own, as cluster.sh describes, and stops it again.
class Cluster : public ShellJobs {
 protected:
  /// `service` is one of those that cluster.sh lists.
  void start_cluster(const std::string& service) {
    if (::geteuid() != 0) GTEST_SKIP() << "the test hosts are network namespaces, which need root";
    write("cluster/CACHEDIR.TAG", "");  // The daemons' state is no input of the jobs.
    // NOLINTNEXTLINE(modernize-make-unique): a `Running` cannot be moved.
    cluster_.reset(new Running(start({script(), "serve", path("cluster"), service})));
    ASSERT_TRUE(eventually([&] { return has("cluster/ready") || has("cluster/done"); }));
    ASSERT_TRUE(has("cluster/ready")) << cluster_->wait().err;
  }

  void TearDown() override {
    if (!cluster_ || has("cluster/done")) return;
    cluster_->signal(SIGTERM);
    cluster_->wait();
  }

  bool has(const fs::path& file) const { return fs::exists(path(file)); }

  Words on(const std::string& host) const { return {script(), "on", path("cluster"), host}; }
  Finished on_login(const Words& argv) { return execute(on("login") + argv); }
  Running launch(const Words& arguments) {
    return start(on("login") + Words{build_path("bin/runbench"), arguments[0], "--format", "json"} +
                 Words(arguments.begin() + 1, arguments.end()));
  }

  /// The JSON of a call on the login machine, which must exit with `code`.
  Value results_of(const Words& arguments, int code = 0) {
    const Finished finished = launch(arguments).wait();
    EXPECT_EQ(finished.code, code) << finished.err;
    return finished.json();
  }

 private:
  static std::string script() { return source_path("tests/cluster/cluster.sh"); }

  std::unique_ptr<Running> cluster_;
};

}  // namespace runbench::test
