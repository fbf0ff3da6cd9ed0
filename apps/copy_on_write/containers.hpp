// Gives a container the library, and the linked data as read-only mounts. The links then work in
// the container, and none of its programs can write through them.
#pragma once

#include "words.hpp"

namespace runbench::copy_on_write {

/// Returns whether a call of Docker writes files, or runs a command in a container whose mounts its
/// arguments do not give.
bool uses_other_container(Strings argv);

int start_docker(Strings argv, Strings environment, Start start);
int start_apptainer(Strings argv, Strings environment, Start start);

}  // namespace runbench::copy_on_write
