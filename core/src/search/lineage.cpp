#include "search/lineage.hpp"

#include <fmt/core.h>

#include "search/work_tree.hpp"

namespace runbench::search {
namespace fs = std::filesystem;

Lineage::Lineage(GitRepository repository, const std::string& good, const std::string& bad,
                 Value document, Arena& arena)
    : repository_(std::move(repository)), document_(std::move(document)), arena_(arena) {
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

Bisection::Commit Lineage::commit(std::size_t index) const {
  return {id(index), repository_.subject(id(index))};
}

Contender& Lineage::enter(std::size_t index, const fs::path& root) {
  std::unique_ptr<Contender>& contender = entered_[index];
  if (contender) return *contender;
  const std::string name = short_id(id(index));
  const fs::path directory = root / "commits" / name;
  if (store::ResultDirectory::is_one(directory)) {
    contender = Contender::open(name, directory, arena_);
  } else {
    contender =
        Contender::create(name, directory,
                          plan_at_commit(document_, repository_, id(index), root / "trees" / name,
                                         host::catalog_of(arena_.registry), arena_.observer),
                          arena_);
  }
  return *contender;
}

/// A set-up that failed in an earlier call stays failed, so that the search retraces its steps.
std::optional<std::string> Lineage::prepare(std::size_t index, const fs::path& root) {
  Contender* contender = nullptr;
  try {
    contender = &enter(index, root);
  } catch (const Error& error) {
    return std::string("it cannot be run: ") + error.what();
  }
  std::optional<Failure> failure = contender->set_up_failure();
  if (!failure) failure = contender->set_up();
  if (!failure) return std::nullopt;
  return "its set-up failed: " + failure->message;
}

}  // namespace runbench::search
