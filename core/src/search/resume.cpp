#include "runbench/resume.hpp"

#include <fmt/format.h>

#include "runbench/read.hpp"
#include "store/directory_lock.hpp"
#include "suite/config.hpp"

namespace runbench {
namespace fs = std::filesystem;
namespace {

void refuse_override(const ResumeOptions& options, bool suite::Policy::*member,
                     const char* reason) {
  const std::string_view key = suite::key_of(member);
  const Value& value = options.overrides[key];
  if (value.is_null()) return;
  const bool is_flag = value.where().source.starts_with("--");
  throw Error(value.where(),
              fmt::format("{} has no effect, because {}", is_flag ? "this flag" : key, reason),
              "leave it out");
}

}  // namespace

Resumable find_resumable(const fs::path& directory) {
  std::error_code missing;
  const fs::path variant = fs::canonical(directory, missing);
  const fs::path parent = variant.parent_path();
  if ((variant.filename() == "a" || variant.filename() == "b") && holds_ab(parent))
    return {parent, DirectoryKind::ab};
  for (const fs::path& folder : {variant, parent}) {
    if (folder.filename() == store::kConfirmFolder && !is_result_directory(folder) &&
        is_result_directory(folder.parent_path()))
      return {folder.parent_path(), DirectoryKind::sweep};
  }
  if (parent.filename() == "commits" && holds_bisect(parent.parent_path()))
    return {parent.parent_path(), DirectoryKind::bisect};
  if (holds_ab(directory)) return {directory, DirectoryKind::ab};
  return {directory, holds_bisect(directory) ? DirectoryKind::bisect : DirectoryKind::sweep};
}

std::variant<Results, Comparison, Bisection> resume_any(const fs::path& directory,
                                                        const ResumeOptions& options,
                                                        Registry& registry, Observer& observer,
                                                        const std::stop_token& stop) {
  const auto [root, kind] = find_resumable(directory);
  if (kind == DirectoryKind::sweep) return resume(root, options, registry, observer, stop);
  for (const auto member : {&suite::Policy::pack, &suite::Policy::detach})
    refuse_override(options, member, "the two sides of a comparison run alternately");
  if (kind == DirectoryKind::ab) return resume_ab(root, options, registry, observer, stop);
  refuse_override(options, &suite::Policy::fail_fast, "a bisection skips a commit that fails");
  return resume_bisect(root, options, registry, observer, stop);
}

}  // namespace runbench
