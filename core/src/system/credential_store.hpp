// Keeps the credentials of a sweep's commands outside its result directory, which people share.
//
// The directory's files hold a reference, `${RUNBENCH_KEY_<random id>}`. The value is in a file of
// that name which only the user can read, under `$XDG_STATE_HOME/runbench/credentials`. A variable
// of that name serves as well, which is how a Slurm node without the user's home directory gets it.
#pragma once

#include <string>

#include "runbench/plugin/value.hpp"
#include "system/environment.hpp"
#include "system/secrets.hpp"

namespace runbench::system {

/// Returns the credentials that this process has stored or restored.
Secrets credentials_in_use();

/// Adds the value of a suite's secret variable if it is too short for `Secrets::concealed`.
void note_secret_variable(const std::string& name, const std::string& value);

/// Stores the credentials that the tree holds, and returns the tree with references in their place.
Value with_credentials_stored(Value tree);

/// Returns the tree with the stored values back in place. An unknown reference stays as it is.
Value with_credentials_restored(Value tree);

/// Stores the credentials that the tree holds, and returns them as variables.
Environment credential_variables(const Value& tree);

/// Returns the text as one word for a shell, which reads each credential from the store.
std::string shell_word_with_credentials(const std::string& text);

/// Throws if the text has a reference that could not be restored.
void check_has_credentials(const std::string& text);

}  // namespace runbench::system
