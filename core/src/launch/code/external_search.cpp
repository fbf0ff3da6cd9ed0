#include "launch/code/external_search.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <memory>

#include "formats/files.hpp"
#include "formats/json.hpp"
#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "launch/scripts/ssh_commands.hpp"
#include "launch/ssh/remote_hosts.hpp"
#include "runbench/plugin/scanner.hpp"
#include "suite/job_environment.hpp"
#include "system/bindings.hpp"
#include "system/process.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

using Argv = std::vector<std::string>;

constexpr const char* kListCode =
#include "src/launch/code/list_code.sh.inc"
    ;

constexpr std::chrono::minutes kQueryLimit(5);

std::string shell_line(Argv words) {
  std::ranges::transform(words, words.begin(), formats::shell_quote);
  return formats::join(words, " ");
}

/// A query gets only these of the job's variables, so that no secret shows in a list of processes.
bool decides_what_runs(std::string_view assignment) {
  const std::string_view name = assignment.substr(0, assignment.find('='));
  return name.ends_with("PATH") || name.starts_with("PYTHON") || name == "HOME" ||
         name == "DOCKER_HOST" || name == "CONTAINER_HOST";
}

/// The parts of a command such as `sudo docker run --rm -v /src:/src IMAGE python train.py`.
struct ContainerCall {
  Argv engine;   ///< The engine with its own options, up to `run` or `exec`.
  Argv options;  ///< Those that decide which files the container sees.
  std::string target;
  bool has_mounts = false;
};

ContainerCall read_container_call(const Argv& argv, const std::string& engine,
                                  const std::string& verb, const std::string& results) {
  static const RE2 has_no_value(
      "-[diPqtT]+|--(detach|disable-content-trust|env-host|http-proxy|init|interactive"
      "|no-healthcheck|no-hosts|oom-kill-disable|privileged|publish-all|quiet|read-only|replace|rm"
      "|rmi|rootfs|sig-proxy|tls-verify|tty)");
  static const RE2 mount("-v|--(mount|volume|volumes-from)");
  static const RE2 setting(
      "-[uw]|--(cgroups|env-file|group-add|net|network|platform|security-opt|user|userns|workdir)");
  auto first = std::ranges::find(argv, engine,
                                 [](const fs::path& word) { return word.filename().string(); });
  auto word = std::find(first, argv.end(), verb);
  if (word == argv.end()) return {};
  if (first != argv.begin() && *(first - 1) == "sudo") --first;
  ContainerCall call{{first, word}};
  for (++word; word != argv.end() && word->starts_with('-'); ++word) {
    if (RE2::FullMatch(*word, has_no_value)) continue;
    const std::string name = word->substr(0, word->starts_with("--") ? word->find('=') : 2);
    std::string value = word->substr(name.size());
    if (value.empty() && word + 1 != argv.end()) value = *++word;
    if (value.starts_with('=')) value.erase(0, 1);
    const bool is_mount = RE2::FullMatch(name, mount) && !scan::contains(value, results);
    call.has_mounts |= is_mount;
    if (is_mount || RE2::FullMatch(name, setting) ||
        ((name == "-e" || name == "--env") && decides_what_runs(value)))
      call.options.insert(call.options.end(), {name, value});
  }
  if (word != argv.end()) call.target = *word;
  return call;
}

std::int64_t nanoseconds_in(const std::string& seconds) {
  return static_cast<std::int64_t>(std::strtold(seconds.c_str(), nullptr) * 1e9L);
}

std::int64_t nanoseconds_now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// One run of list_code.sh, for all the commands that start in the same way.
class Query {
 public:
  Query(std::string site, Argv shell) : site_(std::move(site)), shell_(std::move(shell)) {}

  const std::string& site() const { return site_; }

  void add_words(const Argv& texts) {
    for (const std::string& text : texts) {
      for (const char* separators : {"\n", kWordSeparators}) {
        for (const std::string& word : formats::split_list(text, separators)) {
          if (!word.starts_with('-')) words_.insert(word);
        }
      }
    }
  }

  /// The script arrives on standard input, because a word may be a secret.
  void start(const system::Environment& environment) {
    const std::string extensions =
        formats::join(formats::split_list(
                          fmt::format("{}{}so", kScriptExtensions, kConfigurationExtensions), " ."),
                      "|");
    asked_ = nanoseconds_now();
    process_ = std::make_unique<system::Process>(shell_, environment);
    process_->send(fmt::format(
        "{{ words={} separators={} names={} python_query={}\n{}\n}} </dev/null; exit 0\n",
        formats::shell_quote(formats::join({words_.begin(), words_.end()}, "\n")),
        formats::shell_quote(formats::replaced(kWordSeparators, "[", "\\133")),
        formats::shell_quote(
            fmt::format(R"((\.({})|conf[^/]*(/[^/]*)?\.json|/plan\.json)$)", extensions)),
        formats::shell_quote(system::imports_query()), kListCode));
  }

  /// Reads what has arrived, and returns whether that was all.
  bool has_ended() {
    if (answered_ == 0 && process_->read_for(std::chrono::milliseconds(1)))
      answered_ = nanoseconds_now();
    return answered_ != 0;
  }

  ExternalCode finish() {
    process_->finish(std::chrono::steady_clock::now());
    ExternalCode code{{}, 0, true};
    for (const std::string& line :
         formats::split_list(formats::valid_utf8(process_->output()), "\n")) {
      Argv cells = formats::split_list(line, "\t");
      cells.resize(3);
      read_line(cells[0], cells[1], cells[2], code);
    }
    for (auto& [path, file] : code.files) file.modified += clock_offset_;
    return code;
  }

 private:
  void read_line(const std::string& label, const std::string& first, const std::string& second,
                 ExternalCode& code) {
    if (label == "started") {
      clock_offset_ = asked_ - nanoseconds_in(first);
    } else if (label == "ended") {
      // If the two clocks may agree, they are taken to. Ending a query is quicker than starting it.
      const std::int64_t most = answered_ - nanoseconds_in(first);
      clock_offset_ = clock_offset_ <= 0 && most >= 0 ? 0 : most;
      code.is_unread = false;
    } else if (label == "named") {
      named_.insert(fs::path(first).lexically_normal());
    } else if (label == "program") {
      code.places[key_for(first)] = second;
    } else if (label == "python") {
      const Value imports = formats::parse_json_prefix(second).value_or(Value());
      code.pythons[key_for(first)] = imports.is_map()
                                         ? detail::decode<system::PythonImports>(imports)
                                         : system::PythonImports();
    } else if (label == "installed") {
      code.installed = std::max(code.installed, nanoseconds_in(first));
    } else if (label == "file") {
      add_file(fs::path(second).lexically_normal(), formats::split_list(first, " "), code);
    } else if (const auto file = code.files.find(fs::path(second).lexically_normal());
               label == "checksum" && file != code.files.end()) {
      file->second.checksum = std::strtoll(first.substr(0, 12).c_str(), nullptr, 16);
    }
  }

  /// `status` holds the size, the time and the permissions.
  void add_file(const fs::path& path, const Argv& status, ExternalCode& code) const {
    if (status.size() != 3 || is_system_path(path)) return;
    RecordedFile& file = code.files[path];
    const FileKind by_mode = scan::contains(status[2], "x") ? FileKind::binary : FileKind::other;
    file.kind = path.has_extension() ? kind_of(path) : by_mode;
    if (named_.contains(path)) file.reference = Reference::named;
    file.is_data = file.kind == FileKind::other && !file.is_named() && !is_json_configuration(path);
    file.is_source = file.is_named() && file.kind == FileKind::script;
    file.size = std::strtoll(status[0].c_str(), nullptr, 10);
    file.modified = nanoseconds_in(status[1]);
    file.checksum = file.modified;  // A large file gets no other. This time is never corrected.
  }

  /// A name may stand for something else in another directory, or with another search path.
  std::string key_for(const std::string& name) const {
    return fmt::format("{} {:016x}", name, formats::stable_hash(shell_.back()));
  }

  std::string site_;
  Argv shell_;  ///< It starts a shell there. Its last word is the script that does so.
  std::set<std::string> words_;
  std::set<fs::path> named_;
  std::unique_ptr<system::Process> process_;
  std::int64_t asked_ = 0;
  std::int64_t answered_ = 0;
  std::int64_t clock_offset_ = 0;
};

class ExternalSearch {
 public:
  ExternalSearch(const store::ResultDirectory& directory, const system::Environment& environment)
      : bindings_{.run_dir = directory.root(),
                  .result_dir = directory.root(),
                  .environment = &environment} {}

  void add(const Plan& plan) {
    // A case's own copies arrive with each run, and their originals are checked on this machine.
    for (const Plan::Copy& copy : plan.copies)
      own_folders_.insert(system::resolve(copy.path, bindings_));
    for (const Command& command : plan.commands) {
      if (!command.host.empty() || suite::container_engine(command.argv))
        add(command, command.host, plan);
      if (command.name != kTrainer) continue;
      for (const std::string& host : plan.hosts) add(command, host, plan);
    }
  }

  ExternalSites find() && {
    for (auto& [shell, query] : queries_) query.start(*bindings_.environment);
    const auto deadline = std::chrono::steady_clock::now() + kQueryLimit;
    for (bool have_ended = false; !have_ended && std::chrono::steady_clock::now() < deadline;) {
      have_ended = true;
      for (auto& [shell, query] : queries_) have_ended &= query.has_ended();
    }
    for (auto& [shell, query] : queries_) {
      ExternalCode code = query.finish();
      drop_own_files(code);
      ExternalCode& all = found_[query.site()];
      all.files.merge(code.files);
      all.places.merge(code.places);
      all.pythons.merge(code.pythons);
      all.installed = std::max(all.installed, code.installed);
      all.is_unread |= code.is_unread;
    }
    return std::move(found_);
  }

 private:
  void add(const Command& command, const std::string& host, const Plan& plan) {
    // A host that lacks the working directory starts its processes in the home directory.
    std::string script = fmt::format("cd {} 2>/dev/null; ",
                                     formats::shell_quote(system::resolve(command.cwd, bindings_)));
    for (const auto& [name, value] : command.env) {
      if (decides_what_runs(name)) {
        script += fmt::format("export {}={}; ", name,
                              formats::shell_quote(system::resolve(value, bindings_)));
      }
    }
    const auto shell_for = [&](const Argv& program) {
      const std::string whole = script + "exec " + shell_line(program);
      if (host.empty()) return Argv{"/bin/sh", "-c", whole};
      return ssh::Connection{plan.ssh_config, ssh::kDefaultTimeout, *bindings_.environment}.command(
          host, whole);
    };
    Argv words = system::resolve(command.argv, bindings_);
    const auto ask = [&](const std::string& site, const Argv& program) {
      const Argv shell = shell_for(program);
      if (!plan.python.empty()) words.push_back(plan.python);
      queries_.try_emplace(shell, site, shell).first->second.add_words(words);
    };
    const Argv engine =
        formats::split_list(suite::container_engine(command.argv).value_or(""), " ");
    if (engine.empty()) return ask(host, {"sh"});

    const ContainerCall call =
        read_container_call(words, engine[0], engine[1], bindings_.result_dir);
    if (call.target.empty()) return;
    const std::string on_host = host.empty() ? "" : " on " + host;
    Argv program = call.engine;
    program.insert(program.end(), {engine[1], "-i"});
    program.insert(program.end(), call.options.begin(), call.options.end());
    words.emplace_back("python3");  // It may be the image's entry point.
    if (engine[1] == "exec") {
      program.insert(program.end(), {call.target, "sh"});
      return ask("the container " + call.target + on_host, program);
    }
    Argv listing = call.engine;
    std::erase_if(listing,
                  [](const auto& word) { return word == "container" || word == "compose"; });
    listing.insert(listing.end(),
                   {"images", "--no-trunc", "--format", "{{.Repository}}:{{.Tag}} {{.ID}}"});
    // Without mounts, the image holds all the code. The query must not pull an image.
    if (!add_images(found_[engine[0] + on_host], shell_for(listing), words) || !call.has_mounts)
      return;
    program.insert(program.end(), {"--rm", "--entrypoint", "sh", call.target});
    ask("a container of " + call.target + on_host, program);
  }

  /// Any word of the command may be the image, with or without its registry and its tag. Returns
  /// whether the engine has such an image.
  bool add_images(ExternalCode& engine, const Argv& lister, const Argv& words) {
    const auto [listing, is_new] = listings_.try_emplace(lister);
    if (is_new) listing->second = system::capture(lister, *bindings_.environment);
    engine.is_unread |= !listing->second;
    bool has_image = false;
    for (const std::string& line : formats::split_list(listing->second.value_or(""), "\n")) {
      const std::string image = '/' + line.substr(0, line.find(' '));
      const auto names_it = [&](const std::string& word) {
        return image.ends_with('/' + word) || image.ends_with('/' + word + ":latest");
      };
      if (std::ranges::none_of(words, names_it)) continue;
      engine.places[image] = line;
      has_image = true;
    }
    return has_image;
  }

  /// The site may see this result directory, and the runs of other sweeps.
  void drop_own_files(ExternalCode& code) {
    for (const auto& [path, file] : code.files) {
      const fs::path folder = fs::path(path).parent_path();
      if (path.ends_with("/plan.json") && code.files.contains(folder / "command.sh"))
        own_folders_.insert(folder);
    }
    std::erase_if(code.files, [&](const auto& file) {
      return std::ranges::any_of(own_folders_, [&](const std::string& folder) {
        return (file.first + '/').starts_with(folder + '/');
      });
    });
  }

  system::Bindings bindings_;
  std::set<std::string> own_folders_{bindings_.result_dir};
  std::map<Argv, Query> queries_;
  std::map<Argv, std::optional<std::string>> listings_;
  ExternalSites found_;
};

}  // namespace

ExternalSites find_external_code(const store::ResultDirectory& directory,
                                 const system::Environment& environment, const Plan* plan) {
  ExternalSearch search(directory, environment);
  for (const PlannedCase& point : directory.sweep().plan.cases) {
    if (plan == nullptr || plan == &point.plan) search.add(point.plan);
  }
  return std::move(search).find();
}

}  // namespace runbench::launch
