#include "search/bisect/commit_range.hpp"

#include <fmt/format.h>

#include "launch/preflight.hpp"
#include "search/git/work_tree.hpp"

namespace runbench::search {
namespace fs = std::filesystem;
namespace {

/// An error in the commit itself, for which it is skipped. Other errors, such as a full disk, must
/// end the search instead.
class Unrunnable : public Error {
 public:
  explicit Unrunnable(const Error& cause) : Error(cause) {}
};

}  // namespace

CommitRange::CommitRange(GitRepository repository, const std::string& good, const std::string& bad,
                         Value document, SearchContext& context)
    : repository_(std::move(repository)), document_(std::move(document)), context_(context) {
  const std::string from = repository_.resolve(good);
  const std::string to = repository_.resolve(bad);
  if (from == to) throw Error(fmt::format("'{}' and '{}' are the same commit", good, bad));
  commits_ = repository_.chain(from, to);
  if (!commits_.empty()) return;
  const auto shared = repository_.merge_base(from, to);
  throw Error(fmt::format("'{}' is not an ancestor of '{}'", good, bad),
              shared == to ? "the older, good commit comes first"
              : shared     ? "try their common ancestor, " + short_id(*shared)
                           : "if the clone is shallow, fetch more of its history");
}

Bisection::Commit CommitRange::commit(std::size_t index) const {
  return {id(index), repository_.subject(id(index))};
}

suite::Planned CommitRange::plan(std::size_t index, const fs::path& tree) {
  repository_.check_out(id(index), tree, context_.observer);
  try {
    suite::Planned planned =
        plan_in_tree(document_, repository_, tree, loader::catalog_of(context_.registry),
                     context_.observer, {.snapshot = tree.parent_path() / "untracked"});
    launch::check_inputs(planned.sweep, planned.environment);
    seed_each_pair(planned);
    return planned;
  } catch (const Error& error) {
    throw Unrunnable(error);
  }
}

Variant& CommitRange::variant_of(std::size_t index, const fs::path& root) {
  std::unique_ptr<Variant>& variant = variants_[index];
  if (variant) return *variant;
  const std::string name = short_id(id(index));
  const fs::path directory = root / "commits" / name;
  if (store::ResultDirectory::is_one(directory)) {
    variant = Variant::open(name, directory, context_);
  } else {
    variant = Variant::create(name, directory, plan(index, root / "trees" / name), context_);
  }
  variant->set_clone({root / "trees" / name, repository_.root()});
  return *variant;
}

/// A set-up that failed in an earlier call is not retried, so that a resumed search takes the same
/// path.
std::optional<std::string> CommitRange::prepare(std::size_t index, const fs::path& root) {
  // If the search's directory was removed, the next call would create a part of it again.
  store::check_is_in_place(root, store::kBisectFile);
  Variant* variant = nullptr;
  try {
    variant = &variant_of(index, root);
  } catch (const Unrunnable& error) {
    return std::string("it cannot be run: ") + error.what();
  }
  std::optional<Failure> failure = variant->set_up_failure();
  if (!failure) failure = variant->set_up();
  if (!failure) return std::nullopt;
  return "its set-up failed: " + failure->message;
}

}  // namespace runbench::search
