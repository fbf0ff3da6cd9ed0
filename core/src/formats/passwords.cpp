#include "formats/passwords.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "formats/credentials.hpp"
#include "formats/text.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::formats {
namespace {

using Arguments = std::vector<std::string>;

/// Programs, and the letters of their flags that take a password. A list of names has a blank on
/// both sides of each name.
struct Programs {
  std::string_view names;
  std::string_view letters;
};

constexpr std::array<Programs, 8> kPrograms{{
    {" mysql mysqldump mysqladmin mysqlimport mysqlsh mariadb mariadb-dump mongo mongosh mongodump "
     "mongorestore mongoexport mongoimport sshpass cqlsh cypher-shell beeline twine 7z 7za 7zz rar "
     "unrar ",
     "p"},
    {" sqlcmd bcp isql zip unzip ipmitool mosquitto_pub mosquitto_sub ", "P"},
    {" redis-cli redis-benchmark valkey-cli ", "a"},
    {" curl ", "b"},
    {" ldapsearch ldapadd ldapmodify ", "w"},
    {" ossutil ossutil64 obsutil coscli ", "kt"},
    // These take a password only after `login`.
    {" docker podman nerdctl buildah skopeo helm oras crane apptainer singularity az oc cf ", "p"},
    // These take none, whatever their value looks like and whichever program starts them.
    {" ssh scp sftp rsync mkdir cp tar ps nc psql srun sbatch salloc squeue sinfo sacct conda "
     "mamba micromamba pytest ",
     ""},
}};

/// Programs whose `-u`, `-U` or `--user` takes a user's name, a separator and a password.
constexpr std::array<std::pair<std::string_view, char>, 3> kLoginSeparators{
    {{" curl ", ':'}, {" smbclient smbget rpcclient ", '%'}, {" lftp ", ','}}};

/// Commands, and the number of their operands that come before a password.
constexpr std::array<std::pair<std::string_view, int>, 6> kPasswordPositions{{
    {" mc alias set", 3},
    {" mcli alias set", 3},
    {" mc config host add", 3},
    {" mc admin user add", 2},
    {" htpasswd", 2},
    {" rclone obscure", 0},
}};

constexpr std::string_view kOracleTools = " sqlplus sqlldr expdp impdp rman ";
constexpr std::string_view kDatabaseWords =
    " db dsn conn connect connection database jdbc oracle orcl userid xe ";
constexpr std::string_view kDigits = "0123456789";

bool has_any(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

bool has_only(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

/// No rule looks further back than this, so a long text takes linear time.
constexpr std::size_t kLongestCommand = 1000;

std::string_view last_bytes(std::string_view text, std::size_t most) {
  return text.substr(text.size() - std::min(text.size(), most));
}

/// Returns the words of the last command in the text, without their directories. It also reads a
/// command as Python prints it, which is a list.
Arguments last_command_in(std::string_view text) {
  text = last_bytes(text, kLongestCommand);
  if (text.ends_with('"') || text.ends_with('\'')) text.remove_suffix(1);
  std::size_t start = text.size();
  for (char quote = 0; start > 0; --start) {
    const char c = text[start - 1];
    if (c == '"' || c == '\'') quote = quote == c ? '\0' : quote != 0 ? quote : c;
    const bool ends_line = c == '\n' && !text.substr(0, start).ends_with("\\\n");
    if (quote == 0 && (ends_line || c == ';' || c == '|' || c == '&')) break;
  }
  Arguments words = split_list(text.substr(start), " \t\n\\\"'`,([=");
  for (std::string& word : words) word.erase(0, word.rfind('/') + 1);
  return words;
}

/// Returns the letters of the password flags of the last known program, if there is such a program.
std::optional<std::string_view> password_letters(const Arguments& command, char letter) {
  for (std::size_t i = command.size(); i-- > 0;) {
    const auto row = std::ranges::find_if(
        kPrograms, [&](const Programs& programs) { return is_among(programs.names, command[i]); });
    const bool is_value = i > 0 && is_among(" -J --job-name --name -n -h -u ", command[i - 1]);
    // The last row is only about `-p`, and its names may be subcommands, as in `ossutil cp -k`.
    if (row == kPrograms.end() || is_value || (row->letters.empty() && letter != 'p')) continue;
    const bool logs_in = std::ranges::count(command, "login") > 0;
    return logs_in || !is_among(row->names, "docker") ? row->letters : "";
  }
  return std::nullopt;
}

/// Recognises values such as `8`, `8080:80` and `127.0.0.1:53:53/udp`.
bool is_count_or_port(std::string_view value) {
  return (scan::contains(value, ":") || value.size() < 4) &&
         has_only(value.substr(0, value.find('/')), "0123456789.:-");
}

/// An unknown program's `-p` takes a password if it follows a user's name, or if its value mixes
/// letters of both cases with digits or symbols as no name of a model or a file does.
bool may_be_password(const Arguments& command, std::string_view value) {
  constexpr std::size_t kShortest = 6;
  constexpr std::size_t kShortestMixed = 8;
  if (value.size() < kShortest || has_any(value, "/ ") || scan::plain_number(value)) return false;
  const bool follows_user = command.size() > 2 &&
                            is_among(" -u -U --user --username ", command.end()[-2]) &&
                            !scan::contains(command.back(), ".");
  const std::string_view stem = value.substr(0, value.find_last_not_of(kDigits) + 1);
  const auto has = [&](int (*test)(int)) {
    return std::ranges::any_of(value, [&](unsigned char c) { return test(c) != 0; });
  };
  const bool is_mixed =
      value.size() >= kShortestMixed && has(std::islower) && has(std::isupper) &&
      (has_any(value, "!@#%^&") || (has_any(stem, kDigits) && !has_any(value, "-_.,:")));
  return follows_user || is_mixed;
}

std::string_view password_of_flag(std::string_view before, std::string_view argument) {
  const auto is_flag = [](std::string_view word) {
    return word.size() >= 2 && word[0] == '-' && has_any(word.substr(1, 1), "pPabwkt");
  };
  const std::size_t end = before.find_last_not_of(" \"',") + 1;
  const std::string_view previous = last_bytes(before.substr(0, end), 2);
  const bool is_attached = is_flag(argument);
  const bool is_separate =
      is_flag(previous) && (end == 2 || has_any(before.substr(end - 3, 1), " \t\"'"));
  if (!is_attached && (!is_separate || argument.starts_with('-'))) return {};

  const char letter = is_attached ? argument[1] : previous[1];
  std::string_view value = argument.substr(is_attached ? 2 : 0);
  if (is_attached && value.starts_with('=')) value.remove_prefix(1);
  const Arguments command = last_command_in(is_attached ? before : before.substr(0, end - 2));
  const std::optional<std::string_view> letters = password_letters(command, letter);
  // An unknown program may have long flags with one hyphen, such as `-path`.
  const bool is_password = letters
                               ? has_any(*letters, {&letter, 1})
                               : letter == 'p' && !is_attached && may_be_password(command, value);
  return is_password && !is_count_or_port(value) ? value : "";
}

bool names_database(std::string_view text) {
  return std::ranges::any_of(
      words_of_name(text), [](const std::string& word) { return is_among(kDatabaseWords, word); });
}

/// Recognises what follows the `@` in `org/model@main`, `org/model@v1.2` and `image:tag@sha256:1f`.
bool is_revision(std::string_view target) {
  return is_among(" main master latest refs sha256 ",
                  target.substr(0, target.find_first_of("/:"))) ||
         (target.starts_with('v') && has_only(target.substr(1), "0123456789.")) ||
         (target.size() > 6 && has_only(target, "0123456789abcdef"));
}

/// Recognises an address, a host with a port or a domain, and the name of a database.
bool is_server(std::string_view target) {
  constexpr std::size_t kLongestPort = 5;
  if (target.starts_with("//") || target.starts_with('(') || target.starts_with("tcp("))
    return true;
  const Arguments parts = split_list(target.substr(0, target.find('/')), ":");
  if (parts.empty()) return false;
  if (parts.size() > 1) return has_only(parts[1], kDigits) && parts[1].size() <= kLongestPort;
  const Arguments labels = split_list(parts.front(), ".");
  const bool is_address = labels.size() == 4 && has_only(parts.front(), "0123456789.");
  const bool is_domain =
      labels.size() > 2 && !has_any(labels.back(), kDigits) && !scan::contains(target, "/");
  const bool is_database = names_database(parts.front()) ||
                           (target.ends_with("db") && !is_among(" imdb wandb ", target));
  return is_address || is_domain || is_database || target == "localhost";
}

/// Handles `user/PASSWORD@server` and `user:PASSWORD@server`, which have no scheme as a URL has.
std::string_view password_of_login(std::string_view before, std::string_view argument) {
  const std::size_t at = argument.rfind('@');
  const std::size_t separator = argument.find_first_of("/:");
  if (at == std::string_view::npos || separator == 0 || separator > at) return {};
  const std::string_view user = argument.substr(0, separator);
  const std::string_view password = argument.substr(separator + 1, at - separator - 1);
  const std::string_view target = argument.substr(at + 1);
  if (has_any(user, " =") || has_any(password, " /:") || user == "mailto" || is_revision(target))
    return {};
  const Arguments command = last_command_in(before);
  const bool is_for_database =
      (!command.empty() && !before.ends_with('/') && names_database(command.back())) ||
      std::ranges::any_of(command,
                          [](const std::string& word) { return is_among(kOracleTools, word); });
  return is_for_database || has_any(password, "!#%^") || is_server(target) ? password : "";
}

/// Recognises a literal value, as opposed to a switch or a reference to a parameter or a variable.
bool is_literal(std::string_view value) {
  const bool is_parameter = value.starts_with('{') && value.ends_with('}');
  const bool is_expanded = value.starts_with("$(") || value.starts_with("${");
  return !is_parameter && !is_expanded && is_credential("password", value);
}

/// Returns what is attached to a flag that takes a login, or nothing if the word is no such flag.
std::optional<std::string_view> attached_login(std::string_view word) {
  // Flags that take no value may come before the letter, as in `-sSu`.
  const std::size_t letter = word.find_first_not_of("fgGiIJkLnNOsSv", 1);
  const std::string_view name = word.substr(0, word.find('='));
  if (is_among(" --user --username --proxy-user --cert ", name)) {
    word.remove_prefix(name.size());
  } else if (word.starts_with('-') && letter < word.size() &&
             has_any(word.substr(letter, 1), "uUE")) {
    word.remove_prefix(letter + 1);
  } else {
    return std::nullopt;
  }
  return word.substr(std::min(word.find_first_not_of("=\"'"), word.size()));
}

/// curl's user is included, because some services take a token in its place.
std::string_view password_after_user(const Arguments& command, std::string_view argument) {
  const std::optional<std::string_view> attached = attached_login(argument);
  if (!attached && attached_login(command.back()) != "") return {};
  argument = attached.value_or(argument);
  for (const auto& [programs, separator] : kLoginSeparators) {
    const auto is_program = [&names = programs](const auto& word) { return is_among(names, word); };
    const std::size_t at = argument.find(separator);
    if (at == std::string_view::npos || std::ranges::none_of(command, is_program)) continue;
    const std::string_view password = argument.substr(at + 1);
    if (!is_literal(password.empty() ? argument.substr(0, at) : password)) return {};
    return separator == ':' ? argument : password;
  }
  return {};
}

/// Returns whether the next operand of the command is a password by its position alone.
bool expects_password(const Arguments& command) {
  Arguments operands;
  std::string_view previous;
  for (const std::string& word : command) {
    const bool is_value = is_among(" --api --path --config --config-dir -C ", previous);
    // The `-n` of htpasswd takes the place of its file.
    const bool replaces_file =
        !operands.empty() && operands.back() == "htpasswd" && scan::contains(word, "n");
    if (replaces_file || (!is_value && !word.starts_with('-'))) operands.push_back(word);
    previous = word;
  }
  return std::ranges::any_of(kPasswordPositions, [&](const auto& position) {
    const auto& [subcommand, earlier] = position;
    if (std::ssize(operands) <= earlier) return false;
    const std::string start = ' ' + join({operands.begin(), operands.end() - earlier}, " ");
    return start.ends_with(subcommand);
  });
}

/// Recognises the value in `rclone config create ... NAME VALUE` and `aws configure set NAME
/// VALUE`.
bool is_secret_setting(const Arguments& command, std::string_view value) {
  const auto has = [&](const char* word) { return std::ranges::count(command, word) > 0; };
  const bool sets_values = (has("rclone") && has("config")) || (has("aws") && has("configure"));
  return sets_values && is_credential("--" + command.back(), value);
}

/// The words of an entry in a `.netrc` may be on several lines.
bool expects_netrc_password(std::string_view before) {
  constexpr std::size_t kLongestEntry = 200;
  before = last_bytes(before, kLongestEntry);
  return before.ends_with("password ") &&
         scan::contains(scan::after(before, "machine ").value_or(""), "login ");
}

}  // namespace

bool may_hold_login(std::string_view text) {
  constexpr std::array kNames{"curl",     "smb",    "rpcclient", "lftp",    "mc",
                              "htpasswd", "rclone", "aws",       "machine "};
  return std::ranges::any_of(kNames, [&](const char* name) { return scan::contains(text, name); });
}

std::string_view password_of_program(std::string_view before, std::string_view argument) {
  const Arguments command = last_command_in(before);
  if (command.empty()) return {};
  if (const auto password = password_after_user(command, argument); !password.empty())
    return password;
  const bool is_operand =
      !has_any(argument.substr(0, 1), "-<>|&;\\") && !argument.starts_with("2>");
  const bool is_password = is_operand && is_literal(argument) &&
                           (expects_password(command) || is_secret_setting(command, argument) ||
                            expects_netrc_password(before));
  return is_password ? argument : "";
}

std::string_view password_in(std::string_view before, std::string_view argument) {
  std::string_view password = password_of_flag(before, argument);
  if (password.empty()) password = password_of_login(before, argument);
  if (password.empty() && may_hold_login(last_bytes(before, kLongestCommand)))
    password = password_of_program(before, argument);
  return is_literal(password) ? password : "";
}

}  // namespace runbench::formats
