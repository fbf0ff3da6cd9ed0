#include "formats/credential_names.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "formats/text.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::formats {
namespace {

// Each of these is a list of words, with a blank on both sides of each word.
constexpr std::string_view kSecretEndings =
    " password passwords passwd passphrase secret apikey accesskey secretkey privatekey accountkey "
    "apitoken authtoken accesstoken hftoken authorization apikeys secrets webhook "
    "passcode sessionid requirepass masterauth storepass ";
/// These name a credential only as the last word of a name, or after one of `kSecretOwners`.
constexpr std::string_view kAmbiguousWords =
    " token key auth cookie credential credentials creds pass pat pw sig signature ";
constexpr std::string_view kSecretOwners =
    " access account admin api auth aws azure bearer bot client comet db encryption ftp gh github "
    "gitlab hf hub huggingface license login mail master mlflow mongo mysql neptune oauth openai "
    "oracle pg postgres private proxy rds redis refresh registry root sas security session sftp "
    "slack smb smtp sql ssh user wandb webdav ";
/// Before `token` or `key`, these mean a token of a vocabulary or a key of a data set.
constexpr std::string_view kTrainingWords =
    " answer audio begin bos cache caption chosen class cls column completion content context data "
    "dataset dict end eod eos eot feature field filter first group id image index initializer "
    "input "
    "instance json jsonl label last loss mask max message messages metric middle min model monitor "
    "new next num output pad padding partition per placeholder prefix primary prompt query "
    "question "
    "rejected response reward sep separator sort source special split start state stop suffix "
    "target task text think tool trigger unk value video vision ";
/// Before `pass`, these mean a pass over a model, its data or a program.
constexpr std::string_view kKindsOfPass =
    " backward band bwd compiler custom double eval extra forward fusion fw fwd grad graph high "
    "inference low multi must one optimization post pre second single test train two warmup ";
/// As the last word, these describe a credential and do not hold it.
constexpr std::string_view kDescribingWords =
    " count dim dir directory endpoint env expiry file id ids len length limit method mode name "
    "path "
    "prefix size sock stdin timeout ttl type uri url var variable version ";
/// With one of these in its name, a number is a count or a seed.
constexpr std::string_view kCountingWords =
    " avg batch budget eval global jax max mean micro min ms n num per prng random rng sec seed "
    "seq step total train warmup ";
constexpr std::string_view kSwitchValues = " true false yes no on off none null nil 0 1 ";

/// A flag such as `--wandb` may take the service's key, a project's name or a switch.
bool is_service_flag(std::string_view name) {
  return name.starts_with("--") && is_among(" comet neptune wandb ", name.substr(2));
}

/// Recognises names such as `hf_token`, `api_keys` and `WANDBTOKEN`.
bool has_secret_owner(const std::string& previous, const std::string& word) {
  constexpr std::array<std::string_view, 6> kOwned{"token", "tokens", "key", "keys", "pass", "pwd"};
  return std::ranges::any_of(kOwned, [&](std::string_view owned) {
    return word.ends_with(owned) &&
           is_among(kSecretOwners,
                    word == owned ? previous : word.substr(0, word.size() - owned.size()));
  });
}

/// Rules out most names without splitting them, since every setting of every case is looked at.
bool may_name_credential(std::string_view name) {
  constexpr std::array kStems{"pass",   "pw",   "secret", "key", "token",  "auth",
                              "cookie", "cred", "pat",    "sig", "webhook"};
  const std::string lower = lower_case(name);
  return std::ranges::any_of(kStems, [&](const char* stem) { return scan::contains(lower, stem); });
}

/// Recognises a short word, a number, a path, or a special token such as `<eos>` or `[PAD]`.
bool is_ordinary(std::string_view value) {
  constexpr std::size_t kShortestCredential = 6;
  constexpr std::size_t kLongestNumber = 12;
  return value.size() < kShortestCredential || value.find_first_of("<[{/~.") == 0 ||
         (value.size() <= kLongestNumber && scan::plain_number(value));
}

/// Judges a whole number under a name such as `MY_TOKEN` or `batch_token`. It may be a count, or
/// the id of a token of a vocabulary, which a flag gives far more often than a variable does.
bool is_secret_number(std::string_view name, std::string_view digits) {
  const std::vector<std::string> words = words_of_name(name);
  if (words.size() == 1 && words.back() == "token") return true;
  const auto counts = [](const std::string& word) { return is_among(kCountingWords, word); };
  const bool may_be_id =
      is_among(" token key ", words.back()) && std::ranges::any_of(name, ::islower);
  return std::ranges::none_of(words, counts) && digits.size() > (may_be_id ? 6 : 3);
}

/// Recognises a special token such as `<eos>`, `[PAD]` or `\n`, the path of a file, and a fraction.
bool is_no_token(std::string_view value) {
  const auto is_alphanumeric = [](unsigned char c) { return std::isalnum(c) != 0; };
  if (scan::plain_number(value)) return is_ordinary(value);
  return value.find_first_of("<[{") == 0 || std::ranges::count_if(value, is_alphanumeric) < 2 ||
         (value.find_first_of("/~.") == 0 && scan::contains(value, "/") &&
          (!looks_random(value) || is_plain_name(value.substr(value.rfind('/') + 1))));
}

/// Recognises values such as `teacher`, `layer12` or `runs/last.pt`, which a `..._key` may select.
bool is_selector(std::string_view value) {
  const std::string_view stem = value.substr(0, value.find_last_not_of("0123456789") + 1);
  const bool ends_well =
      stem.size() == value.size() || (value.size() - stem.size() <= 2 && !stem.ends_with('-'));
  const bool is_file = scan::contains(value, "/") && scan::contains(value, ".");
  return is_file || (is_plain_name(value) && !has_digit(stem) && ends_well);
}

}  // namespace

bool has_digit(std::string_view text) {
  return text.find_first_of("0123456789") != std::string_view::npos;
}

std::size_t run_length(std::string_view text, std::string_view punctuation) {
  const auto belongs = [&](unsigned char c) {
    return std::isalnum(c) != 0 || punctuation.find(static_cast<char>(c)) != std::string_view::npos;
  };
  return static_cast<std::size_t>(std::ranges::find_if_not(text, belongs) - text.begin());
}

bool is_plain_name(std::string_view text) {
  constexpr std::size_t kLongestWord = 15;
  const auto is_short = [](const std::string& word) { return word.size() <= kLongestWord; };
  return text == lower_case(text) && std::ranges::all_of(split_list(text, " _-."), is_short);
}

bool looks_random(std::string_view value) {
  constexpr std::size_t kShortestRun = 10;
  return std::ranges::any_of(split_list(value, " _-./"), [](const std::string& run) {
    return run.size() >= kShortestRun && has_digit(run.substr(0, run.size() - 2));
  });
}

bool is_harmless(std::string_view value) {
  const std::size_t digits = value.find_first_not_of("0123456789");
  const bool is_version = digits > 0 && digits < 5 && value.substr(digits).starts_with('.') &&
                          has_digit(value.substr(digits + 1, 1)) && value == lower_case(value);
  const bool is_reference = (value.starts_with("${") && value.ends_with('}')) ||
                            (value.starts_with('$') && value.size() > 1 &&
                             std::ranges::all_of(value.substr(1), [](unsigned char c) {
                               return std::isupper(c) != 0 || c == '_';
                             }));
  return value.empty() || is_version || is_reference || value.starts_with(kHidden) ||
         is_among(kSwitchValues, lower_case(value));
}

Secrecy secrecy_of(std::string_view name) {
  if (is_service_flag(name)) return Secrecy::of_service;
  // `--ak` and `--sk` take an access key and a secret key.
  if (is_among(" --ak --sk --bearer --oauth2-bearer PASS X-JFrog-Art-Api ", name))
    return Secrecy::likely;
  if (!may_name_credential(name)) return Secrecy::none;
  const std::vector<std::string> words = words_of_name(name);
  if (words.empty()) return Secrecy::none;
  const std::string qualifier = words.size() > 1 ? words.end()[-2] : "";
  if (qualifier == "webhook" || (qualifier == "secret" && words.back() == "id") ||
      (is_among(kAmbiguousWords, qualifier) && is_among(" value string str header ", words.back())))
    return Secrecy::likely;
  if (is_among(kDescribingWords, words.back())) return Secrecy::none;
  static const std::vector<std::string> endings = split_list(kSecretEndings, " ");
  std::string previous;
  for (const std::string& word : words) {
    const auto ends_word = [&](const std::string& ending) { return word.ends_with(ending); };
    if (std::ranges::any_of(endings, ends_word) || has_secret_owner(previous, word))
      return word.ends_with("tokens") || word.ends_with("keys") ? Secrecy::likely
                                                                : Secrecy::certain;
    previous = word;
  }
  if (is_among(" --token --pass --pwd Pwd -pass -passin -passout ", name)) return Secrecy::certain;
  if (!is_among(kAmbiguousWords, words.back())) return Secrecy::none;
  const bool is_kind_of_pass = words.back() == "pass" && is_among(kKindsOfPass, qualifier);
  return is_kind_of_pass || is_among(kTrainingWords, qualifier) ? Secrecy::possible
                                                                : Secrecy::likely;
}

std::vector<std::string> words_of_name(std::string_view name) {
  std::string spaced;
  unsigned char previous = 0;
  for (const unsigned char c : name) {
    if (std::isupper(c) != 0 && std::islower(previous) != 0) spaced += ' ';
    spaced += std::isalpha(c) != 0 ? static_cast<char>(std::tolower(c)) : ' ';
    previous = c;
  }
  return split_list(spaced, " ");
}

bool is_credential(std::string_view name, std::string_view value) {
  if (is_among(" -u --user --proxy-user ", name))  // Docker's is `uid:gid`.
    return scan::contains(value, ":") && !has_digit(value.substr(0, 1)) &&
           !scan::contains(value, "$");
  const Secrecy secrecy = secrecy_of(name);
  if (secrecy == Secrecy::none || is_harmless(value)) return false;
  if (secrecy == Secrecy::certain) return true;
  // People choose short and plain words as passwords, but not as keys or tokens.
  const std::string lower = lower_case(name);
  const bool is_password = lower.ends_with("_pass") || lower.ends_with("-pass") || name == "PASS";
  if (secrecy == Secrecy::likely && is_password)
    return !scan::plain_number(value) || value.size() > 3;
  const std::vector<std::string> words = words_of_name(name);
  constexpr std::size_t kLongestCount = 12;
  if (secrecy == Secrecy::likely &&
      is_among(" token key pw creds credential credentials ", words.back())) {
    if (value.find_first_not_of("0123456789") == std::string_view::npos)
      return value.size() > kLongestCount || is_secret_number(name, value);
    if (words.back() != "key") return !is_no_token(value);
  }
  if (is_ordinary(value)) return false;
  constexpr std::size_t kShortestKey = 24;
  if (secrecy == Secrecy::of_service) return run_length(value, "") >= kShortestKey;
  if (secrecy == Secrecy::possible) return looks_random(value);
  const bool may_select = lower.ends_with("key") || name.ends_with("pass");
  return !may_select || !is_selector(value);
}

}  // namespace runbench::formats
