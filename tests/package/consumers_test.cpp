// Projects of other people's, built against runbench.
#include <cstdlib>

#include "package/installed.hpp"

namespace runbench::test {
namespace {

class Consumer : public Installed {
 protected:
  void expect_plugin_works(const Words& cmake_flags) {
    without_checkout({"runbench", "plugins", "new", "my-net"});
    without_checkout(Words{"cmake", "-S", "my-net", "-B", "built"} + cmake_flags);
    without_checkout({"cmake", "--build", "built"});
    EXPECT_THAT(without_checkout({"ctest", "--test-dir", "built", "--output-on-failure"}),
                HasSubstr("0 tests failed out of 3"));
    EXPECT_EQ(succeed({"nm", "-D", "--defined-only", "--format=just-symbols", "built/my-net.so"}),
              "runbench_plugin_v1\n");

    without_checkout({"cmake", "--install", "built"});
    EXPECT_EQ(without_checkout(
                  {"runbench", "--plugin", "my-net", "--batch", "8", "--format", "my-net-best"}),
              "batch=8\n");
    EXPECT_THAT(execute({prefix / "bin/runbench", "--plugin", "my-net", "--batch", "0"}).err,
                HasSubstr("expected 1 or more"));
  }

  void expect_program_works() {
    write("suite.yaml", R"(plugin: command
options: {command: [echo, "tps: {rate}"], metrics: {throughput: 'tps: (\S+)'}}
matrix: {rate: [5, 7]}
)");
    EXPECT_EQ(without_checkout({"built/standings", "suite.yaml"}), "1. rate=7  7\n2. rate=5  5\n");
  }

  /// Configures a project that fetches runbench, so that ccache has its objects from the main
  /// build. That takes the same flags and locale, and a compiler that runs in `build` under the
  /// sources.
  void configure_with_the_main_builds_cache(const Words& cmake_flags) {
    for (const char* name :
         {"HOME", "CCACHE_DIR", "XDG_CACHE_HOME", "LANG", "LC_ALL", "LC_CTYPE", "LC_MESSAGES"}) {
      if (const char* value = std::getenv(name)) env[name] = value;
    }
    env["CCACHE_BASEDIR"] = path();
    write("cached.cmake", R"(set(CMAKE_CXX_COMPILER_LAUNCHER env -C ${PROJECT_BINARY_DIR} ccache)
set(CMAKE_CXX_FLAGS -O2)
set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
)");
    succeed(Words{"cmake", "-B", "built", "-GNinja",
                  "-DFETCHCONTENT_BASE_DIR=" + path("fetched").string(),
                  "-DCMAKE_PROJECT_runbench_INCLUDE=" + path("cached.cmake").string()} +
            cmake_flags);
    fs::rename(path("fetched/runbench-build"), path("fetched/runbench-src/build"));
    fs::create_directory_symlink("runbench-src/build", path("fetched/runbench-build"));
  }

  /// Follows a page whose examples need an installation.
  void follow(const std::string& page, const fs::path& programs) {
    succeed({"/usr/bin/python3", source_path("tests/docs/run_examples.py"), source_path(page),
             programs});
  }
};

TEST_F(Consumer, ANewPluginWorksWhenBuiltWithClang) {
  expect_plugin_works({"-DCMAKE_CXX_COMPILER=clang++", "-DCMAKE_CXX_FLAGS=-Wall -Werror"});
  EXPECT_THAT(succeed({"readelf", "-p", ".comment", "built/my-net.so"}), HasSubstr("clang"));
}

TEST_F(Consumer, ANewPluginWorksWithTheOldStringAbi) {
  expect_plugin_works({"-DCMAKE_CXX_FLAGS=-Wall -Werror -D_GLIBCXX_USE_CXX11_ABI=0"});
  EXPECT_THAT(succeed({"nm", "-DC", "built/my-net.so"}), Not(HasSubstr("__cxx11::basic_string")));
}

TEST_F(Consumer, TheExampleProgramBuildsAgainstTheInstallation) {
  fs::create_directory(path("linked"));  // As /lib is to /usr/lib.
  fs::create_directory_symlink(prefix / "lib", path("linked/lib"));
  without_checkout({"cmake", "-S", prefix / kExamples / "program", "-B", "built",
                    "-DCMAKE_PREFIX_PATH=" + path("linked").string()});
  without_checkout({"cmake", "--build", "built"});
  expect_program_works();
}

TEST_F(Consumer, TheBuildTreeServesAsAPrefixToo) {
  succeed({"cmake", "-S", source_path("docs/examples/plugin"), "-B", "built",
           "-DCMAKE_PREFIX_PATH=" + build_path("").string()});
  EXPECT_THAT(read("built/CTestTestfile.cmake"), HasSubstr(build_path("bin/runbench").string()));
}

TEST_F(Consumer, TheExampleProgramBuildsFromAGitUrl) {
  fs::remove_all(prefix);
  for (const char* part : {"apps", "cmake", "core", "docs", "plugins", "CMakeLists.txt"}) {
    fs::create_directory(path("origin"));
    fs::copy(source_path(part), path("origin") / part, fs::copy_options::recursive);
  }
  succeed({"sh", "-ec",
           "cd origin; git init -qb main; git add .; "
           "git -c user.name=test -c user.email=test@localhost commit -qm test"});

  configure_with_the_main_builds_cache(
      {"-S", "origin/docs/examples/program", "-DRUNBENCH_URL=file://" + path("origin").string()});
  succeed({"sh", "-c", "cmake --build built --target standings --parallel $(nproc)"});
  expect_program_works();

  EXPECT_FALSE(fs::exists(path("fetched/runbench-src/build/tests")));
  EXPECT_THAT(read("built/CMakeCache.txt"), HasSubstr("CMAKE_BUILD_TYPE:STRING=\n"));
  succeed({"cmake", "--install", "built", "--prefix", prefix});
  EXPECT_FALSE(fs::exists(prefix));
}

TEST_F(Consumer, CanFollowTheInstallingPage) { follow("docs/installing.md", build_path("bin")); }

TEST_F(Consumer, CanFollowTheLibraryPage) { follow("docs/reference/library.md", prefix / "bin"); }

TEST_F(Consumer, CanWriteAPlugin) { follow("docs/tasks/write-a-plugin.md", prefix / "bin"); }

}  // namespace
}  // namespace runbench::test
