// The tables of a history file, and its format for times.
#pragma once

#include <string>

#include "history/sqlite.hpp"

namespace runbench::history {

// Both of these throw for another program's database, and for a newer version of the tables.

/// Opens the file in a transaction that makes other writers wait until `COMMIT`. It creates the
/// tables if the file is empty.
Connection open_to_write(const std::filesystem::path& file);

/// Opens the file in a transaction, so that all reads see the same state.
Connection open_to_read(const std::filesystem::path& file);

/// Converts an ISO 8601 date, or date and time, to the stored form `2026-03-01T02:00:00Z`, which
/// sorts as text. A time without an offset is in UTC.
std::string utc_time(const std::string& text);

std::string utc_now();

}  // namespace runbench::history
