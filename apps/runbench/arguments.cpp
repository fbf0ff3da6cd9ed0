#include "arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/value_semantic.hpp>

#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "formats/unicode.hpp"

namespace runbench::cli {
namespace po = boost::program_options;
namespace {

std::vector<po::option> read_options(const Tokens& tokens, const Flags& flags) {
  po::options_description known;
  for (const Flag& flag : flags) {
    const std::string names = flag.letter == 0 ? flag.name : flag.name + ',' + flag.letter;
    if (flag.value.empty()) {
      known.add_options()(names.c_str(), "");
    } else {
      known.add_options()(names.c_str(), po::value<std::string>());
    }
  }
  try {
    constexpr int kStyle =
        po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
    return po::command_line_parser(tokens)
        .options(known)
        .style(kStyle)
        .allow_unregistered()
        .run()
        .options;
  } catch (const po::error& error) {
    throw Error(error.what(), "--help lists the flags");
  }
}

Error unknown_flag(const po::option& option, const Flags& flags) {
  std::vector<std::string> names;
  for (const Flag& flag : flags) names.push_back(flag.name);
  const std::string& token = option.original_tokens.front();
  const auto guess = formats::closest(option.string_key, names);
  return Error(fmt::format("unknown flag '{}'", token.substr(0, token.find('='))),
               guess ? fmt::format("did you mean '--{}'?", *guess)
                     : "see --help; a plugin's flags need --plugin, and the trainer's go after --");
}

Arguments parse_tokens(const Tokens& tokens, const Flags& flags, bool skips_unknown) {
  const auto separator = std::ranges::find(tokens, "--");
  Arguments arguments{
      .trailing = {separator == tokens.end() ? separator : separator + 1, tokens.end()}};
  Tokens possible_values;
  bool follows_unknown = false;
  for (const po::option& option : read_options({tokens.begin(), separator}, flags)) {
    if (option.position_key >= 0) {
      (follows_unknown ? possible_values : arguments.positional).push_back(option.value.front());
    } else if (!option.unregistered) {
      arguments.flags.push_back(
          {option.string_key, option.value.empty() ? "" : option.value.front()});
    } else if (!skips_unknown) {
      throw unknown_flag(option, flags);
    }
    follows_unknown = option.unregistered && option.value.empty();
  }
  arguments.positional.insert(arguments.positional.end(), possible_values.begin(),
                              possible_values.end());
  return arguments;
}

std::string describe_flag(const Flag& flag) {
  constexpr std::size_t kColumn = 28;
  constexpr std::size_t kWidth = 100;
  const std::string indent(kColumn, ' ');
  std::string usage =
      fmt::format("  {}--{}", flag.letter == 0 ? "" : fmt::format("-{}, ", flag.letter), flag.name);
  if (!flag.value.empty()) usage += ' ' + flag.value;
  usage += usage.size() + 2 > kColumn ? '\n' + indent : std::string(kColumn - usage.size(), ' ');
  return usage + formats::wrapped(flag.help, kWidth - kColumn, indent) + '\n';
}

}  // namespace

Flags operator+(Flags first, const Flags& second) {
  for (const Flag& flag : second) {
    if (std::ranges::count(first, flag.name, &Flag::name) == 0) first.push_back(flag);
  }
  return first;
}

Flags without(Flags flags, const Tokens& names) {
  std::erase_if(flags, [&](const Flag& flag) { return std::ranges::count(names, flag.name) > 0; });
  return flags;
}

Flags in_section(const std::string& title, Flags flags) {
  for (Flag& flag : flags) flag.section = title;
  return flags;
}

std::optional<std::string> Arguments::find(const std::string& flag) const {
  const auto found = std::find_if(flags.rbegin(), flags.rend(),
                                  [&](const Given& given) { return given.flag == flag; });
  return found == flags.rend() ? std::nullopt : std::optional(found->value);
}

const Tokens& Arguments::exactly(std::size_t count, const std::string& what) const {
  if (positional.size() == count && trailing.empty()) return positional;
  throw Error(fmt::format("expected {}, found {}", what,
                          formats::counted(positional.size() + trailing.size(), "argument")),
              "a flag takes one value, so join a list with commas; --help shows the usage");
}

std::vector<std::filesystem::path> Arguments::paths() const {
  std::vector<std::filesystem::path> all(positional.begin(), positional.end());
  all.insert(all.end(), trailing.begin(), trailing.end());
  return all;
}

void Arguments::refuse(const Flags& unused, const std::string& reason) const {
  for (const Flag& flag : unused) {
    if (find(flag.name))
      throw Error(Location{"--" + flag.name}, "this flag has no effect, because " + reason,
                  "leave it out");
  }
}

Arguments parse_arguments(const Tokens& tokens, const Flags& flags) {
  return parse_tokens(tokens, flags, false);
}

Arguments skim_arguments(const Tokens& tokens, const Flags& flags) {
  return parse_tokens(tokens, flags, true);
}

std::pair<std::string, std::string> split_assignment(const Arguments::Given& given) {
  const auto [name, value] = formats::split_assignment(Value(given.value).at({"--" + given.flag}));
  return {name, value.text()};
}

std::string describe_flags(const Flags& flags) {
  Tokens titles;
  std::string out;
  for (const Flag& first : flags) {
    if (std::ranges::count(titles, first.section) > 0) continue;
    out += fmt::format("\n{}:\n", titles.emplace_back(first.section));
    for (const Flag& flag : flags) out += flag.section == first.section ? describe_flag(flag) : "";
  }
  return out;
}

}  // namespace runbench::cli
