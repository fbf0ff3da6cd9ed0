#include "system/python.hpp"

#include <re2/re2.h>

#include <fstream>

#include "formats/json.hpp"
#include "formats/text.hpp"
#include "runbench/plugin/detail/codec.hpp"
#include "system/process.hpp"

namespace runbench::system {
namespace {

// Both scripts remove the working directory from the path, so that they import no user's file.
constexpr const char* kFindPackage = R"(
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import importlib.util, json
print(json.dumps(list(importlib.util.find_spec(sys.argv[1]).submodule_search_locations)[0]))
)";

constexpr const char* kDescribe = R"(
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import importlib.metadata, json
found = {}
for package in importlib.metadata.distributions():
    found.setdefault(str(package.metadata["Name"]), package.version)
print(json.dumps({"executable": sys.executable, "version": sys.version.split()[0],
                  "packages": dict(sorted(found.items()))}))
)";

/// Runs a query and parses the last line of its output, because start-up hooks may print too.
Value ask(const std::vector<std::string>& argv, const Environment& env,
          std::chrono::seconds limit = std::chrono::seconds(30)) {
  const auto lines = formats::split_list(capture(argv, env, limit).value_or(""), "\n");
  return lines.empty() ? Value() : formats::parse_json_prefix(lines.back()).value_or(Value());
}

}  // namespace

std::string default_python() {
  const Environment env = current_environment();
  return !find_program("python", env) && find_program("python3", env) ? "python3" : "python";
}

bool is_interpreter(const std::filesystem::path& program) {
  static const RE2 name(R"(python([0-9.]*[dmt]?|[0-9.]+-dbg))");
  return RE2::FullMatch(program.filename().string(), name);
}

bool is_environment_bin(const std::filesystem::path& directory) {
  std::error_code ignored;
  return directory.filename() == "bin" &&
         (std::filesystem::exists(directory.parent_path() / "pyvenv.cfg", ignored) ||
          std::filesystem::exists(directory.parent_path() / "conda-meta", ignored));
}

std::optional<std::string> python_of(const std::filesystem::path& program) {
  if (is_interpreter(program)) return program.string();
  std::string head(1024, '\n');
  std::ifstream(program).read(head.data(), static_cast<std::streamsize>(head.size()));
  if (!head.starts_with("#!")) return std::nullopt;
  // Where the interpreter's path is long, pip writes a script for sh whose second line starts it.
  const std::size_t first_end = head.find('\n');
  const bool goes_on = first_end != head.npos && head.substr(first_end).starts_with("\n'''exec'");
  const std::string start = head.substr(0, goes_on ? head.find('\n', first_end + 1) : first_end);
  for (const std::string& word : formats::split_list(start.substr(2), " \"'\n")) {
    if (is_interpreter(word)) return word;
  }
  return std::nullopt;
}

std::optional<std::string> find_python_package(const std::string& python, const std::string& name,
                                               const Environment& env) {
  const Value directory = ask({python, "-B", "-c", kFindPackage, name}, env);
  return directory.is_string() ? std::optional(directory.text()) : std::nullopt;
}

Value describe_python(const std::string& python, const Environment& env) {
  Value description = ask({python, "-B", "-c", kDescribe}, env);
  return description.is_map() ? description : Value();
}

const char* imports_query() {
  return
#include "src/system/describe_imports.py.inc"
      ;
}

PythonImports describe_imports(const std::string& python, const Environment& env,
                               const std::filesystem::path& cwd) {
  const Value answer =
      ask({"/bin/sh", "-c", R"(cd "$0" && exec "$@")", cwd, python, "-B", "-c", imports_query()},
          env, std::chrono::minutes(5));
  return answer.is_map() ? detail::decode<PythonImports>(answer) : PythonImports();
}

}  // namespace runbench::system
