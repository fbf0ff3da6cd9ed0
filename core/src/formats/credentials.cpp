#include "formats/credentials.hpp"

#include <algorithm>
#include <array>

#include "formats/passwords.hpp"
#include "formats/text.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::formats {
namespace {

struct TokenShape {
  std::string_view prefix;
  std::size_t least_length;      ///< The least length of what follows the prefix.
  std::string_view punctuation;  ///< What may follow besides letters and digits.
};

constexpr std::array<TokenShape, 28> kTokenShapes{{
    {"gsk_", 30, ""},      {"xai-", 30, ""},         {"r8_", 30, ""},
    {"hf_", 20, ""},       {"api_org_", 20, ""},     {"ghp_", 20, ""},
    {"gho_", 20, ""},      {"ghr_", 20, ""},         {"ghs_", 20, ""},
    {"ghu_", 20, ""},      {"github_pat_", 20, "_"}, {"glpat-", 20, "_-."},
    {"sk-", 20, "_-"},     {"xoxb-", 10, "-"},       {"xoxp-", 10, "-"},
    {"AKIA", 16, ""},      {"ASIA", 16, ""},         {"AIza", 30, "_-"},
    {"ya29.", 20, "_-."},  {"pypi-AgE", 20, "_-"},   {"npm_", 30, ""},
    {"nvapi-", 20, "_-"},  {"dapi", 32, ""},         {"wandb_v1_", 20, "_-"},
    {"eyJhbG", 20, "_-."},  // A JSON Web Token starts with its "alg", "typ" or "kid".
    {"eyJ0eX", 20, "_-."}, {"eyJraW", 20, "_-."},    {"hooks.slack.com/services/", 20, "/"},
}};

constexpr std::string_view kBlanksAndQuotes = " \t\r\n\"'`";

std::string_view up_to_any(std::string_view text, std::string_view ends) {
  return text.substr(0, text.find_first_of(ends));
}

/// Returns the value at the start of the text: up to its closing quote, or else to the next blank
/// or the next `name=` of a list or query.
std::string_view leading_value(std::string_view text) {
  if (text.starts_with("b'")) text.remove_prefix(1);  // Python prints bytes like that.
  if (text.starts_with("\\\"")) return up_to_any(text.substr(2), "\\\n");
  if (text.starts_with('"') || text.starts_with('\''))
    return up_to_any(text.substr(1), std::string{text.front(), '\n'});
  std::string_view value = up_to_any(text, kBlanksAndQuotes);
  if (is_among(" bearer basic token apikey api-key oauth ", lower_case(value)))
    value = up_to_any(scan::trimmed(text.substr(value.size())), kBlanksAndQuotes);
  for (std::size_t at = 0; (at = value.find_first_of(",&;", at)) != std::string_view::npos;) {
    const std::string_view next = value.substr(++at);
    if (next.substr(run_length(next, "_-.")).starts_with('=')) return value.substr(0, at - 1);
  }
  return value.substr(0, value.find_last_not_of(value.starts_with("${") ? ",;)]" : ",;)]}") + 1);
}

/// Handles `name=value`, `name: value` and `"name": "value"`.
std::string_view assigned_credential(std::string_view name, std::string_view rest) {
  const std::size_t quotes = std::min(rest.find_first_not_of("\\\"'"), rest.size());
  rest.remove_prefix(quotes);
  const bool is_spaced = rest.starts_with(" = ");
  if (is_spaced) rest.remove_prefix(1);
  const bool is_prose = rest.starts_with(':');
  if ((!is_prose && !rest.starts_with('=')) || rest.starts_with("==") || rest.starts_with("::") ||
      rest.starts_with("://"))
    return {};
  const Secrecy secrecy = secrecy_of(name);
  if (secrecy == Secrecy::none) return {};
  rest = is_prose || is_spaced ? scan::trimmed(rest.substr(1)) : rest.substr(1);
  if (name == "Cookie" && scan::contains(up_to_any(rest, kBlanksAndQuotes), "="))
    return up_to_any(rest, "\"'\n");
  const std::string_view value = leading_value(rest);
  // Messages such as "unexpected token: x" and "in the forward pass: KeyError" hold none.
  const bool is_token_key = quotes > 0 && name == "token";
  if (is_prose && !is_token_key && secrecy != Secrecy::certain &&
      (is_plain_name(value) || name == "pass"))
    return {};
  return is_credential(name, value) ? value : "";
}

/// Handles `--name value`, also as Python prints a list, and `Bearer value`, `login value` and
/// `set api_key value`.
std::string_view following_credential(std::string_view name, std::string_view rest) {
  constexpr std::size_t kShortestBareToken = 16;
  const bool is_listed_word = rest.starts_with("', ") || rest.starts_with("\", ");
  if (!is_listed_word && !rest.starts_with(' ')) return {};
  const bool is_flag = name.starts_with('-') && !name.starts_with("---");
  const bool is_setting = !is_flag && secrecy_of(name) == Secrecy::certain;
  if (!is_flag && !is_setting && name != "Bearer" && name != "login") return {};
  rest = scan::trimmed(rest.substr(is_listed_word ? 2 : 0));
  // Megatron prints each argument as `name ...... value`.
  const bool is_listed_setting = is_setting && rest.starts_with("...");
  const auto skip_word = [&] { rest = scan::trimmed(rest.substr(up_to_any(rest, " ").size())); };
  if (is_listed_setting) skip_word();
  while (name == "login" && (rest.starts_with('-') || rest.starts_with("http"))) skip_word();
  const std::string_view value = leading_value(rest);
  if (value.starts_with('-')) return {};
  if (is_flag || is_listed_setting) return is_credential(name, value) ? value : "";
  return value.size() >= kShortestBareToken && has_digit(value) && !is_harmless(value) ? value : "";
}

/// Returns whether the text starts with a pipe or a redirection whose target expects a credential.
bool takes_credential(std::string_view text) {
  if (text.starts_with('>')) {
    text.remove_prefix(std::min(text.find_first_not_of("> \"'"), text.size()));
    const std::string_view path = up_to_any(text, kBlanksAndQuotes);
    const std::string_view file = path.substr(path.rfind('/') + 1);
    return file == ".netrc" || secrecy_of(file) >= Secrecy::likely;
  }
  constexpr std::array kReaders{"--password-stdin", "--with-token", "sudo -S",   "chpasswd",
                                "wandb login",      "auth login",   "cli login", "ngc config"};
  return text.starts_with('|') && std::ranges::any_of(kReaders, [&](const char* reader) {
           return scan::contains(up_to_any(text.substr(1), "|"), reader);
         });
}

/// Handles `echo value | wandb login`, `printf value > token` and `--password-stdin <<< value`.
std::string_view piped_credential(std::string_view name, std::string_view rest) {
  if ((name == "--password-stdin" || name == "--with-token") && rest.starts_with(" <<<")) {
    const std::string_view value = leading_value(scan::trimmed(rest.substr(4)));
    return is_harmless(value) ? "" : value;
  }
  if ((name != "echo" && name != "printf") || !rest.starts_with(' ')) return {};
  const std::string_view first = up_to_any(rest.substr(1), " ");
  if (first == "-n" || scan::contains(first, "%s")) rest.remove_prefix(1 + first.size());
  const std::string_view value = leading_value(scan::trimmed(rest));
  if (is_harmless(value)) return {};
  rest = {value.end(), rest.end()};
  rest.remove_prefix(std::min(rest.find_first_not_of(" \\\"'"), rest.size()));
  return takes_credential(up_to_any(rest, ";&\n")) ? value : "";
}

bool is_http(std::string_view scheme) {
  return scheme.ends_with("http") || scheme.ends_with("https");
}

/// Returns what stands between `scheme://` and `@`. A user alone is a token only for HTTP.
std::string_view url_credential(std::string_view scheme, std::string_view rest) {
  if (!rest.starts_with("://")) return {};
  const std::string_view url = up_to_any(rest.substr(3), " \t\r\n\"`");
  std::string_view authority = up_to_any(url, "/");
  const std::size_t colon = up_to_any(authority, "@[").find(':');
  const bool has_password =
      colon != std::string_view::npos &&
      (scan::contains(authority, "@") ||
       !scan::plain_number(up_to_any(authority.substr(colon + 1), "?#,;:)]'<$")));
  if (has_password && !scan::contains(authority, "@")) {
    if (url.ends_with("...") && !scan::contains(url, "@")) return url;  // The line was cut.
    authority = url.substr(0, url.find('@') + 1);                       // The password has a slash.
  }
  const std::size_t at = authority.rfind('@');
  if (at == std::string_view::npos) return {};
  if (!has_password && !is_http(scheme)) return {};
  const std::string_view user = authority.substr(0, at);
  const std::string_view secret = has_password ? user.substr(colon + 1) : user;
  return secret.starts_with("${") || secret == kHidden ? "" : user;
}

/// Handles `?token=value` in a URL, where no value is ordinary.
std::string_view query_credential(std::string_view before, std::string_view name,
                                  std::string_view rest) {
  const bool is_in_query = before.ends_with('?') || before.ends_with('&') ||
                           before.ends_with('#') || before.ends_with("&amp;");
  if (!is_in_query || !rest.starts_with('=') || !lower_case(name).ends_with("token")) return {};
  const std::string_view value = leading_value(up_to_any(rest.substr(1), "&# \t\r\n\"'`"));
  const bool is_reference =
      value.starts_with('{') || (value.starts_with('$') && is_harmless(value));
  return is_reference || value.starts_with(kHidden) ? "" : value;
}

/// Webhooks and bots of chat services, and private package channels, have a token in the URL's
/// path.
std::string_view path_credential(std::string_view scheme, std::string_view rest) {
  constexpr std::size_t kShortestToken = 16;
  if (!rest.starts_with("://") || !is_http(scheme)) return {};
  const std::string_view url = up_to_any(rest.substr(3), " \t\r\n\"'`?#");
  for (const std::string_view mark :
       {"/hook/", "/hooks/", "/webhook/", "/webhooks/", "/webhookb2/", "/t/", "/bot"}) {
    std::string_view token = scan::after(url, mark).value_or("");
    if (mark == "/t/" || mark == "/bot") token = up_to_any(token, "/");
    if (mark == "/bot" && !scan::contains(token, ":")) continue;  // Its form is `/botID:TOKEN`.
    const bool is_file = scan::contains(token.substr(token.rfind('/') + 1), ".");
    if (token.size() >= kShortestToken && looks_random(token) && !is_file) return token;
  }
  return {};
}

std::string_view shaped_credential(std::string_view text) {
  if (text.starts_with("BEGIN ") && scan::contains(up_to_any(text, "-"), "PRIVATE KEY"))
    return text;
  for (const auto& [prefix, least_length, punctuation] : kTokenShapes) {
    if (!text.starts_with(prefix)) continue;
    const std::string_view rest = text.substr(prefix.size());
    const std::string_view body = rest.substr(0, run_length(rest, punctuation));
    if (body.size() >= least_length && !is_plain_name(body))
      return text.substr(0, prefix.size() + body.size());
  }
  return {};
}

/// Cuts the argument at the start of the text out of a command line, for `password_in`. `name` is
/// its first word.
std::string_view unnamed_password(std::string_view before, std::string_view name,
                                  std::string_view text) {
  const std::string_view rest = text.substr(name.size());
  if (rest.starts_with('/') || rest.starts_with(':')) {
    constexpr std::size_t kLongestLogin = 300;
    const std::string_view login = up_to_any(text.substr(0, kLongestLogin), " \t\r\n\"'`,;");
    if (!before.ends_with('/') && !name.starts_with('-')) return password_in(before, login);
  }
  if (name.size() < 2 || name[0] != '-' || name[1] == '-') return {};
  // The value is attached to the flag, or is the next word, or is the next item of a Python list.
  std::string_view after = text.substr(2);
  if (after.starts_with("', ") || after.starts_with("\", ")) after.remove_prefix(2);
  after.remove_prefix(std::min(after.find_first_not_of(" ="), after.size()));
  const std::string_view value = leading_value(after);
  if (value.empty()) return {};
  const bool is_attached = value.data() == text.data() + 2;
  return is_attached ? password_in(before, text.substr(0, 2 + value.size()))
                     : password_in({before.data(), before.size() + 2}, value);
}

/// Returns the argument at the start of the text. That of `-u'a b'` ends before its closing quote.
std::string_view leading_argument(std::string_view text) {
  const std::string_view word = up_to_any(text, kBlanksAndQuotes);
  const std::string_view quoted = text.substr(word.size());
  const bool has_quoted_value =
      word.starts_with('-') && (quoted.starts_with('"') || quoted.starts_with('\''));
  return has_quoted_value ? text.substr(0, word.size() + 1 + leading_value(quoted).size())
                          : leading_value(text);
}

/// `name` is the word at the start of the text, and `before` is what precedes that in memory.
std::string_view credential_at(std::string_view before, std::string_view name,
                               std::string_view text) {
  const std::string_view rest = text.substr(name.size());
  if (const auto password = unnamed_password(before, name, text); !password.empty())
    return password;
  if (const auto token = query_credential(before, name, rest); !token.empty()) return token;
  for (const auto find : {url_credential, path_credential, assigned_credential,
                          following_credential, piped_credential}) {
    if (const std::string_view found = find(name, rest); !found.empty()) return found;
  }
  return shaped_credential(text.substr(std::min(text.find_first_not_of('-'), name.size())));
}

}  // namespace

std::vector<std::string_view> credentials_in(std::string_view text) {
  std::vector<std::string_view> found;
  const bool has_login = may_hold_login(text);
  for (const char* const start = text.data(); !text.empty();) {
    const std::string_view name = text.substr(0, run_length(text, "_-."));
    const std::string_view before{start, text.data()};
    std::string_view credential;
    if (has_login && before.ends_with(' ') && !text.starts_with(' '))
      credential = password_of_program(before, leading_argument(text));
    if (credential.empty() && !name.empty()) credential = credential_at(before, name, text);
    if (credential.empty()) {
      text.remove_prefix(std::max<std::size_t>(name.size(), 1));
    } else {
      found.push_back(credential);
      text.remove_prefix(static_cast<std::size_t>(credential.data() - text.data()) +
                         credential.size());
    }
  }
  return found;
}

std::string without_credentials(std::string_view text) {
  std::string safe;
  for (const std::string_view credential : credentials_in(text)) {
    const auto start = static_cast<std::size_t>(credential.data() - text.data());
    safe.append(text.substr(0, start)).append(kHidden);
    text.remove_prefix(start + credential.size());
  }
  return safe.append(text);
}

}  // namespace runbench::formats
