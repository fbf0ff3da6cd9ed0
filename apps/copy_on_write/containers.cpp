#include "containers.hpp"

#include <cstdlib>

#include "files.hpp"
#include "links.hpp"
#include "system/clone_links.hpp"

namespace runbench::copy_on_write {
namespace {

using system::is_listed;

/// The library is in `.git/runbench-links` of its clone.
Path clone_path() {
  Path clone(library_path());
  for (int i = 0; i < 3; ++i) clone.remove_last_name();
  return clone;
}

enum class Side { source, target };

/// Calls `visit` with each part of a mount's text that may be a path of that side. The text has the
/// form `SOURCE:TARGET:OPTIONS` or `src=SOURCE,dst=TARGET`, where quotes may enclose a field.
void for_each_path(const char* mount, Side side, auto visit) {
  Path part;
  for (char before = ' '; mount != nullptr && before != '\0'; before = *mount++) {
    const bool is_target = before == ':' || is_listed("destination dst target", part.c_str());
    const bool has_key = std::strcspn(mount, "=") < std::strcspn(mount, "/");
    const std::size_t size = std::strcspn(mount, has_key ? "=,:\"" : ",:\"");
    part.cut(0);
    part.append(mount, size);
    if (is_target == (side == Side::target)) visit(part.c_str());
    mount += size;
  }
}

/// Calls `visit` with the value of each flag that mounts a path. Short flags may be joined, as in
/// `-itv`.
void for_each_mount(Strings argv, auto visit) {
  for (; *argv != nullptr; ++argv) {
    if (**argv != '-') continue;
    const char* word = *argv + std::strspn(*argv, "-dit");
    for (const char* flag : {"volume", "v", "mount", "bind", "B", "overlay"}) {
      if (!starts_with(word, flag)) continue;
      const char* attached = word + std::strlen(flag);
      visit(*attached == '\0' ? argv[1] : attached);
      break;
    }
  }
}

/// The engine follows a link in the source of a mount, and would give the container the user's own
/// file. Returns false if a link could not be replaced.
bool replace_links_in_source(const char* mount) {
  bool is_read_only = false;
  for (const Side side : {Side::source, Side::target}) {
    for_each_path(mount, side, [&](const char* option) {
      is_read_only = is_read_only || is_listed("ro readonly", option);
    });
  }
  bool is_private = true;
  for_each_path(mount, Side::source, [&](const char* path) {
    if (struct stat status{}; !is_read_only && read_status(AT_FDCWD, path, status))
      is_private = PrivatePath(path, Change::contents) && is_private;
  });
  return is_private;
}

bool reaches_clone(const char* mount) {
  const Path clone = clone_path();
  bool is_reached = false;
  for_each_path(mount, Side::source, [&](const char* path) {
    if (struct stat status{}; !read_status(AT_FDCWD, path, status)) return;
    Path source = canonical_path(path);
    if (source.size() == 1) source.cut(0);
    is_reached = is_reached || rest_after(source.c_str(), clone.c_str()) != nullptr ||
                 rest_after(clone.c_str(), source.c_str()) != nullptr;
  });
  return is_reached;
}

/// Docker refuses a second mount at one place. The first may be this library's own, if `docker` is
/// a script that calls podman, or if podman starts itself again to enter a user namespace.
bool is_mounted_at(Strings argv, const char* place) {
  bool is_found = false;
  for_each_mount(argv, [&](const char* mount) {
    for_each_path(mount, Side::target, [&](const char* path) {
      const char* rest = rest_after(place, path);
      is_found = is_found || (rest != nullptr && std::strlen(rest) <= 1);
    });
  });
  return is_found;
}

/// Adds flags after the word number `place`, which mount the clone and the linked data at their own
/// paths, and load the library.
int start_with_mounts(Strings argv, std::size_t place, Strings environment, Start start) {
  bool is_private = true;
  for_each_mount(
      argv, [&](const char* mount) { is_private = replace_links_in_source(mount) && is_private; });
  if (!is_private) return -1;

  const Path clone = clone_path();
  const Path list = beside_library(system::kReadOnlyPathsFile);
  PathList data(system::kReadOnlyPathsFile);
  std::size_t count = 0;
  while (data.next() != nullptr) ++count;
  auto** flags = static_cast<const char**>(alloca((count + 3) * sizeof(char*)));
  constexpr std::size_t kLongestFrame = 64;
  auto* text = static_cast<char*>(alloca(2 * (data.size_in_bytes() + clone.size() + list.size()) +
                                         (count + 2) * kLongestFrame));
  count = 0;
  const auto add = [&](const char* path, const char* option) {
    struct stat status {};
    if (!read_status(AT_FDCWD, path, status) || is_mounted_at(argv, path)) return;
    flags[count++] = text;
    for (const char* part : {"--mount=type=bind,\"source=", path, "\",\"destination=", path, "\""})
      text = ::stpcpy(text, part);
    text = ::stpcpy(text, option) + 1;
  };
  add(clone.c_str(), "");
  add(list.c_str(), ",readonly");
  for (data.rewind(); const char* path = data.next();) add(path, ",readonly");
  return with_text({"--env=LD_PRELOAD=", library_path()}, [&](const char* preload) {
    if (std::strchr(preload, ' ') == nullptr) flags[count++] = preload;
    return with_words(argv, place + 1, flags, count,
                      [&](Strings words) { return start(words, environment); });
  });
}

}  // namespace

bool uses_other_container(Strings argv) {
  constexpr const char* kCommands = "run compose cp exec kube play restart service stack start";
  const char* command = argv[find_word(argv, kCommands)];
  return command != nullptr && !is_listed("run", command);
}

int start_docker(Strings argv, Strings environment, Start start) {
  const std::size_t command = find_word(argv, "run");
  bool sees_links = false;
  for_each_mount(argv + command,
                 [&](const char* mount) { sees_links = sees_links || reaches_clone(mount); });
  return sees_links ? start_with_mounts(argv, command, environment, start)
                    : start(argv, environment);
}

/// Apptainer mounts the home and working directories without a flag.
int start_apptainer(Strings argv, Strings environment, Start start) {
  const std::size_t command = find_word(argv, "exec run shell start test");
  if (argv[command] == nullptr) return start(argv, environment);
  for (const char* variable : {"APPTAINER_BIND", "SINGULARITY_BIND"}) {
    if (!replace_links_in_source(std::getenv(variable))) return -1;
  }
  return start_with_mounts(argv, command, environment, start);
}

}  // namespace runbench::copy_on_write
