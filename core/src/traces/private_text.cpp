#include "traces/private_text.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "formats/credentials.hpp"
#include "formats/text.hpp"

namespace runbench::traces {
namespace {

using formats::kHidden;

/// `forward/attention` and `ada/thesis` have the same form, so only their words tell them apart.
constexpr std::string_view kTrainingWords =
    " accumulate activation all allgather allreduce and apply attention attn backbone backward "
    "barrier batch bias block broadcast bucket buffer bwd cache call cast checkpoint chunk ckpt "
    "classifier clip collate combine comm communication compile compute conv copy cpu critic cross "
    "cuda data dataloader dataset ddp decode decoder dense device dispatch dot down dp dropout ema "
    "embed embedding encode encoder entropy ep epoch eval expert fc fetch ffn flash fn forward "
    "from fsdp fused fwd gate gather gelu gemm generate get gpu grad gradient head host in "
    "inference init input io iter iteration kv layer linear load loader log logging logit loop "
    "loss main matmul memory metric micro microbatch mlp model module moe nccl net next nn norm of "
    "op optim optimizer out output param pass phase pipeline policy pool post postprocess pp pre "
    "predict prefetch prefill preprocess proj qkv rank read recv reduce relu reward rollout rope "
    "router run sample save scale scatter scheduler self send shard size softmax stage step sync "
    "test to token tokenize total tp train trainer training transfer transform transformer up "
    "update val validation wait weight write zero ";

/// A single letter and a small number are harmless too. A long number may be a user's id.
bool is_training_word(const std::string& text) {
  static const RE2 long_number(R"(\d{4}|[^[:ascii:]])");
  const auto is_known = [](const std::string& word) {
    const std::string singular = word.ends_with('s') ? word.substr(0, word.size() - 1) : word;
    return word.size() == 1 || scan::contains(kTrainingWords, ' ' + word + ' ') ||
           scan::contains(kTrainingWords, ' ' + singular + ' ');
  };
  return !RE2::PartialMatch(text, long_number) &&
         std::ranges::all_of(formats::words_of_name(text), is_known);
}

/// Hides the text from its first unknown word to its last.
std::string with_only_training_words(const std::string& text) {
  static const RE2 next_word(R"(((?:[[:alnum:]]|[^[:ascii:]])+))");
  std::size_t first = text.size();
  std::size_t end = 0;
  re2::StringPiece rest(text);
  for (std::string word; RE2::FindAndConsume(&rest, next_word, &word);) {
    if (is_training_word(word)) continue;
    end = text.size() - rest.size();
    first = std::min(first, end - word.size());
  }
  return end == 0 ? text : text.substr(0, first).append(kHidden).append(text, end);
}

/// Returns `train.py(7): main` for a frame of a Python stack, unless the file has its owner's name.
std::optional<std::string> frame_without_directory(const std::string& name) {
  static const RE2 frame(R"((?s)(.*)[/\\]([\w.-]+\.py)(\(\d+\): [\w<>.]+))");
  static const RE2 home(R"((?i)\b(?:home|Users)[/\\]([^/\\]+))");
  std::string directory;
  std::string file;
  std::string function;
  if (!RE2::FullMatch(name, frame, &directory, &file, &function)) return std::nullopt;
  if (std::string user; RE2::PartialMatch(directory, home, &user) && file.starts_with(user))
    file = kHidden;
  return file + function;
}

/// A path may hold spaces and brackets, so it is taken to last to the end of the name.
std::string without_paths(std::string name, EventKind kind) {
  static const RE2 absolute(
      R"((?s)(^|[\s#=(\[{<'"`,;|@]))"
      R"((?:(?:[\w.+@<>-]*:)*[.~]{0,2}[/\\]\S|~[[:alpha:]]|[A-Za-z]:[\x08-\x0d]).*)");
  static const RE2 label(R"((?s)([^/\\]*(?:[#=(\[{'"]|::|: )|)(.*[/\\].*))");
  static const RE2 xla_scope(R"(^p?jit[(_])");
  static const RE2 sign_of_file(R"(\\|\w\.[[:alpha:]]|(?i:\b(home|users)/))");
  RE2::Replace(&name, absolute, std::string("\\1").append(kHidden));
  std::string start;
  std::string rest;
  if (!RE2::FullMatch(name, label, &start, &rest)) return name;
  const bool is_from_compiler = is_on_device(kind) || RE2::PartialMatch(name, xla_scope);
  if (is_from_compiler && !RE2::PartialMatch(rest, sign_of_file)) return name;
  return start + with_only_training_words(rest);
}

/// `model.net`, `step:1000` and `Q@K` have the form of a host, but only words of training.
std::string without_hosts(const std::string& name) {
  static const RE2 host(
      R"(([\w.-]+@[\w.-]+|\b\d{1,3}(\.\d{1,3}){3}\b(:\d+)?|[\w.-]+:\d{4,5}\b|)"
      R"((?i:\b(host|node|user)(_?name)?(=|: )[\w.-]+)|)"
      R"(\b([a-z\d-]+\.)+(com|org|net|edu|gov|io|ai|cloud|local|internal|lan|cn|de|fr|jp|uk)\b))");
  static const RE2 words(R"((?:\d+\.)?([[:alpha:]_]+(?:[.@][[:alpha:]_]+|\.\d+)*)(?::\d+)?)");
  std::string result;
  std::size_t copied = 0;
  re2::StringPiece rest(name);
  for (std::string found; RE2::FindAndConsume(&rest, host, &found);) {
    if (std::string text; RE2::FullMatch(found, words, &text) && is_training_word(text)) continue;
    const std::size_t end = name.size() - rest.size();
    result.append(name, copied, end - found.size() - copied).append(kHidden);
    copied = end;
  }
  return result.append(name, copied);
}

}  // namespace

std::string without_private_parts(std::string name, EventKind kind) {
  static const RE2 address(" at 0x[0-9a-fA-F]+");
  // An unescaped Windows path such as C:\temp has control characters in place of its backslashes.
  if (name.find_first_of("/\\~\b\f\n\r\t") != std::string::npos) {
    if (auto frame = frame_without_directory(name)) return *std::move(frame);
    name = without_paths(std::move(name), kind);
  }
  RE2::GlobalReplace(&name, address, "");
  if (is_on_device(kind)) return name;
  return without_hosts(formats::without_credentials(name));
}

void hide_host(const std::string& host, std::vector<std::string>& names) {
  const std::string own_name = host.substr(0, host.find('.'));
  if (own_name.empty() || scan::contains(kTrainingWords, ' ' + own_name + ' ')) return;
  const RE2 whole_word(R"(\b)" + RE2::QuoteMeta(own_name) + R"(\b(\.[\w.-]+)?)", RE2::Quiet);
  for (std::string& name : names) RE2::GlobalReplace(&name, whole_word, std::string(kHidden));
}

std::string version_number(const std::string& text) {
  static const RE2 version(
      R"(^v?(\d+(?:\.\d+|\.?(?:a|b|rc|dev|post)\d+)*(?:\+(?:cpu|(?:cu|rocm|git)[\da-f.]+))?))");
  std::string number;
  RE2::PartialMatch(text, version, &number);
  return number;
}

}  // namespace runbench::traces
