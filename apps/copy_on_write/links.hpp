// A revision's clone has only links to the user's large files and directories. These functions make
// such a "shared link" behave like a private copy. They change `errno` only where they say so.
#pragma once

#include <fcntl.h>

#include "path.hpp"

namespace runbench::copy_on_write {

bool is_shared_link(int directory, const char* path);

/// Records that the job reads the path, and whether that is linked data which has changed. Returns
/// whether the path itself is a shared link.
bool note_read(int directory, const char* path);

/// Returns the canonical form of an existing path, in which shared links count as no links.
Path canonical_path(const char* path);

/// Returns the place in the clone of a directory that was opened through a shared link, or else an
/// empty path.
Path place_in_clone(int directory);

/// Records through which shared link a directory was opened, since the job may have moved the link.
void note_place(int opened, int directory, const char* link);

/// What a call does to the last name of its path.
enum class Change {
  create,     ///< It adds the name, and fails if the name exists.
  entry,      ///< It removes or renames the name, and does not follow a link.
  replace,    ///< It moves another file to the name.
  contents,   ///< It changes the file or directory, or creates it.
  update,     ///< It opens the file for writing, or creates it.
  overwrite,  ///< It discards the contents of the file, or creates it.
};

/// A path that a call can change without changing the user's files.
class PrivatePath {
 public:
  /// Replaces each shared link on the path: a file with a copy, and a directory with a real one
  /// that holds shared links.
  PrivatePath(int directory, const char* path, Change change);
  PrivatePath(const char* path, Change change) : PrivatePath(AT_FDCWD, path, change) {}

  /// It is false if a link could not be replaced, and `errno` then says why.
  explicit operator bool() const { return is_private_; }
  /// Returns the path for the call. It differs from the given one only if `directory` is shared.
  const char* c_str() const { return moved_.empty() ? given_ : moved_.c_str(); }

 private:
  const char* given_;
  Path moved_;
  bool is_private_ = true;
};

}  // namespace runbench::copy_on_write
