#include "measure/bare_log.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "measure/outcome.hpp"

namespace runbench::measure {
namespace {

constexpr std::size_t kEnoughToJudge = std::size_t{256} << 10U;
constexpr std::size_t kMostSearched = std::size_t{16} << 20U;

struct Candidate {
  const loader::LoadedPlugin* plugin;
  loader::Parser parser;
  int votes = 0;
};

/// A plugin that cannot be loaded, or that throws, must not hide the formats of the others.
std::vector<Candidate> candidates_in(loader::Catalog& catalog) {
  catalog.load_all();
  std::vector<Candidate> candidates;
  for (const loader::LoadedPlugin& plugin : catalog.loaded()) {
    try {
      if (plugin.info().parser) candidates.push_back({&plugin, plugin.parser({})});
    } catch (const Error&) {
      continue;
    }
  }
  return candidates;
}

/// Returns the leader, if anyone has a vote.
const Candidate* vote(std::vector<Candidate>& candidates, loader::Lines lines) {
  const Candidate* leader = nullptr;
  for (Candidate& candidate : candidates) {
    try {
      candidate.votes += candidate.parser.detect(lines);
    } catch (const Error&) {
      continue;
    }
    if (candidate.votes > (leader == nullptr ? 0 : leader->votes)) leader = &candidate;
  }
  return leader;
}

}  // namespace

BareLog::BareLog(const std::filesystem::path& path)
    : path_(path), file_(logs::LogFile::saved(path)), head_(file_.read()) {}

const loader::LoadedPlugin& BareLog::detect(loader::Catalog& catalog) {
  std::vector<Candidate> candidates = candidates_in(catalog);
  logs::LineSplitter splitter;
  vote(candidates, splitter.feed(head_));
  for (auto bytes = file_.read(); !bytes.empty(); bytes = file_.read()) {
    head_ += bytes;
    const bool recognised = vote(candidates, splitter.feed(bytes)) != nullptr;
    if (head_.size() >= (recognised ? kEnoughToJudge : kMostSearched)) break;
  }
  if (const Candidate* leader = vote(candidates, splitter.finish(true))) return *leader->plugin;
  if (head_.empty()) throw Error(fmt::format("'{}' is empty", path_.string()));
  throw Error(fmt::format("no plugin recognises the format of '{}'", path_.string()),
              "name one with --plugin; 'runbench plugins' lists them");
}

RunResult BareLog::read(LogReader&& reader, bool may_read_ahead) && {
  for (std::size_t done = 0; done < head_.size(); done += logs::kLargestChunk)
    reader.feed(std::string_view(head_).substr(done, logs::kLargestChunk));
  std::string().swap(head_);
  if (may_read_ahead) {
    reader.feed_with_read_ahead(file_);
  } else {
    for (auto bytes = file_.read(); !bytes.empty(); bytes = file_.read()) reader.feed(bytes);
  }
  reader.end_file(false);
  Findings findings = std::move(reader).finish();
  for (std::string& warning : file_.warnings()) findings.warnings.push_back(std::move(warning));
  return outcome_of_log(std::move(findings));
}

}  // namespace runbench::measure
