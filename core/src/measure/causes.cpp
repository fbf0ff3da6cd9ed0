#include "measure/causes.hpp"

#include <re2/filtered_re2.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "measure/sieve.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::measure {
namespace {

using Weight = Sign::Weight;

struct Rule {
  FailureKind kind;
  Weight weight;
  const char* pattern;
  const char* hint;
};

// The first rule that matches a line wins, so a CUDA fault wrapped in an NCCL error is a fault.
// "NCCL" or "ERROR" alone prove nothing: healthy logs mention TORCH_NCCL_ASYNC_ERROR_HANDLING.
constexpr std::array kRules{
    Rule{
        FailureKind::oom, Weight::root,
        R"((CUDA|HIP|NPU|XPU|MPS backend) out of memory|OutOfMemoryError: |CUBLAS_STATUS_ALLOC_FAILED)"
        R"(|(CUDA error|HIP error|Cuda failure).{1,8}out of memory|RESOURCE_EXHAUSTED: Out of memory)"
        R"(|ResourceExhaustedError: )",
        "use a smaller batch or more activation checkpointing, and check that the device is free"},
    Rule{
        FailureKind::oom, Weight::root,
        R"(std::bad_alloc|(^|[ :._])(Array)?MemoryError(: |$)|DefaultCPUAllocator: (can't allocate|not enough) memory)"
        R"(|Detected \d+ oom[-_]kill event)",
        "the host ran out of memory; use a smaller batch or fewer workers"},
    Rule{
        FailureKind::usage, Weight::root,
        R"(((CUDA|HIP) error|Cuda failure).{1,8}invalid device ordinal|Duplicate GPU detected : rank)",
        "the job uses more devices than it can see; start no more ranks than it has devices, and "
        "number those from 0 whatever --devices says"},
    Rule{
        FailureKind::device, Weight::root,
        R"((CUDA|HIP) error: (an illegal|illegal|unspecified launch|uncorrectable|misaligned|unknown error)"
        R"(|device-side assert|the launch timed out|.{0,40}busy or unavailable|Invalid access of peer))"
        R"(|GPU has fallen off the bus|NVRM: Xid|CUBLAS_STATUS_EXECUTION_FAILED|CUDNN_STATUS_EXECUTION_FAILED)",
        "if it comes back on the same device, check the hardware; if on any, look for a bad "
        "kernel"},
    Rule{FailureKind::device, Weight::root, R"(\bEJ0001\b|Failed to initialize the HCCP process)",
         "an earlier job still holds the NPU; end it, and wait 10 s"},
    Rule{FailureKind::device, Weight::fatal,
         R"(\bEE1002\b|Stream synchronize timeout|error code is 507046)",
         "an NPU stopped answering; look in the other ranks' logs for an earlier error"},
    Rule{FailureKind::diverged, Weight::root,
         R"((Error: |Assertion ).*([Ll]oss.* is not finite|found (NaN|Inf) in local))",
         "try a lower learning rate or a higher precision"},
    Rule{FailureKind::exit, Weight::root, R"(failed \(exitcode: -(9|11)\) local_rank)",
         "a rank was killed or crashed; for signal 9, see dmesg: the host may have run out of "
         "memory"},
    Rule{
        FailureKind::usage, Weight::root,
        R"(: error: (unrecognized arguments|unrecognised option|argument |the following arguments are required|ambiguous option))"
        R"(|(Unrecognized|Unused|Required) (options|arguments): |Error: No such option)",
        "'runbench plan' shows the arguments that the job was given"},
    Rule{FailureKind::collective, Weight::fatal, R"(\bEI0006\b|Getting socket times out)",
         "a rank did not connect in time; look for its own error, or raise HCCL_CONNECT_TIMEOUT"},
    Rule{
        FailureKind::collective, Weight::fatal,
        R"(HCCL (function error|error in):|OPS function error: Hccl|ERR02200 DIST call hccl api failed|\bEI000[29]\b|Transport init error)",
        "check the NPUs' links, and the other ranks' logs; 'retries' tries such a run again"},
    Rule{
        FailureKind::collective, Weight::fatal,
        R"(Dist(Backend|Network|Store)Error: |NCCL [Ee]rror( in| ?\d*): |Watchdog caught collective operation timeout)"
        R"(|nccl(System|Internal|Remote|UnhandledCuda)Error: |gloo/transport/.*(Connection (closed|reset) by peer|Timed out))",
        "run it with NCCL_DEBUG=WARN for details; 'retries' tries such a run again"},
    Rule{FailureKind::timeout, Weight::fatal, R"(CANCELLED AT .* DUE TO TIME LIMIT)",
         "ask Slurm for more time"},
    Rule{FailureKind::cancelled, Weight::fatal, R"(\*\*\* (JOB|STEP) .* CANCELLED AT )", ""},
    Rule{FailureKind::exit, Weight::echo,
         R"(failed \(exitcode: -?\d+\) local_rank|ChildFailedError: |srun: error: .*task.*: )"
         R"(|ERR99999 UNKNOWN|Segmentation fault|Fatal Python error: |terminate called )",
         ""},
};

constexpr std::string_view kTraceback = "Traceback (most recent call last)";

constexpr const char* kException =
    R"((?:^|[: ])((?:\w+\.)*\w*(?:Error|Exception|Interrupt)(?:: .*)?)$)";
constexpr std::size_t kMaxSigns = 1000;

/// Adds the rules, and returns a sieve for every sign but a line that ends in "Error". RE2 derives
/// the rules' words; should one rule have none that is long enough, there is no sieve.
std::optional<Sieve> compile_rules(re2::FilteredRE2& rules) {
  for (const Rule& rule : kRules) {
    int index = 0;
    rules.Add(rule.pattern, RE2::Latin1, &index);
  }
  std::vector<std::string> words;
  rules.Compile(&words);
  std::vector<int> wordless;
  rules.AllPotentials({}, &wordless);
  if (!wordless.empty()) return std::nullopt;
  words.insert(words.end(), {"Traceback ", "Error: ", "Exception", "Interrupt"});
  return Sieve(words);
}

std::string any_sign() {
  std::string all = "Traceback |Error|Exception|Interrupt";
  for (const Rule& rule : kRules) all.append("|").append(rule.pattern);
  return all;
}

struct Patterns {
  re2::FilteredRE2 rules{Sieve::kShortestWord};
  std::optional<Sieve> sieve = compile_rules(rules);
  RE2 any{any_sign(), RE2::Latin1};
  RE2 exception{kException, RE2::Latin1};
};

const Patterns& patterns() {
  static const Patterns compiled;
  return compiled;
}

/// Some libraries raise a bare RuntimeError, and give the cause on the lines of its message.
bool explains(const Sign& later, const Sign& earlier, std::int64_t traceback_line) {
  constexpr std::int64_t kLongestMessage = 12;
  const std::int64_t start = earlier.failure.line;
  return later.weight == Weight::fatal && earlier.weight == Weight::exception &&
         earlier.failure.message.starts_with("RuntimeError") && traceback_line < start &&
         later.failure.line - start <= kLongestMessage;
}

re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

std::string excerpt(std::string_view line) {
  constexpr std::size_t kWidth = 300;
  static const RE2 launcher_tags(R"((?:\s*\[(?:rank\d+\]|\d+,\d+\]<std(?:out|err)>):)+)",
                                 RE2::Latin1);
  re2::StringPiece rest = piece(line);
  RE2::Consume(&rest, launcher_tags);
  line = {rest.data(), rest.size()};
  const std::string unboxed = formats::replaced(std::string(line), "│", "");
  return formats::shortened(formats::valid_utf8(scan::trimmed(unboxed)), kWidth);
}

std::vector<runbench_line> suspects_among(host::Lines lines) {
  const std::optional<Sieve>& sieve = patterns().sieve;
  if (!sieve) return {lines.begin(), lines.end()};
  std::vector<runbench_line> suspects;
  for (const runbench_line& line : lines) {
    const std::string_view text(line.text.data, line.text.size);
    if (sieve->catches(text) || text.ends_with("Error")) suspects.push_back(line);
  }
  return suspects;
}

void CauseFinder::scan(host::Lines lines, std::int64_t from_line) {
  std::erase_if(signs_, [&](const Sign& sign) { return sign.failure.line < from_line; });
  for (std::int64_t* line : {&last_line_, &last_certain_line_, &traceback_line_, &ignored_line_}) {
    if (*line < from_line) *line = 0;
  }
  for (const runbench_line& line : lines) {
    const auto number = static_cast<std::int64_t>(line.number);
    if (number >= from_line) examine({line.text.data, line.text.size}, number);
  }
}

void CauseFinder::examine(std::string_view line, std::int64_t number) {
  if (!RE2::PartialMatch(piece(line), patterns().any)) return;
  if (scan::contains(line, "Exception ignored ") || scan::contains(line, "Exception in thread ")) {
    ignored_line_ = number;
    return;
  }
  if (scan::contains(line, kTraceback)) {
    traceback_line_ = ignored_line_ > 0 && ignored_line_ == number - 1 ? 0 : number;
    return;
  }

  std::optional<Sign> sign;
  for (std::size_t i = 0; i < kRules.size() && !sign; ++i) {
    if (RE2::PartialMatch(piece(line), patterns().rules.GetRE2(static_cast<int>(i)))) {
      sign = {kRules[i].weight, {kRules[i].kind, excerpt(line), kRules[i].hint, {}, number}};
    }
  }
  std::string exception;
  if (!sign && traceback_line_ > 0 && !scan::contains(line, "  raise ") &&
      RE2::PartialMatch(piece(line), patterns().exception, &exception)) {
    sign = {Weight::exception, {FailureKind::exit, excerpt(exception), {}, {}, number}};
  }
  if (!sign) return;
  last_line_ = number;
  if (sign->weight != Weight::exception) last_certain_line_ = number;
  if (!signs_.empty() && explains(*sign, signs_.back(), traceback_line_)) signs_.pop_back();
  if (signs_.size() < kMaxSigns) signs_.push_back(*std::move(sign));
}

std::optional<Sign> CauseFinder::first_cause() const {
  if (signs_.empty()) return std::nullopt;
  return *std::ranges::min_element(signs_, {}, [](const Sign& sign) {
    return sign.weight == Weight::exception ? Weight::fatal : sign.weight;
  });
}

std::int64_t CauseFinder::last_line(bool certain) const {
  return certain ? last_certain_line_ : last_line_;
}

}  // namespace runbench::measure
