// The table of suite keys. Validation, flags, help, overrides and the JSON schema all come from it.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "runbench/suite_flags.hpp"
#include "suite/config.hpp"

namespace runbench::suite {

/// How a type is written, whatever it is converted to.
struct Syntax {
  std::string_view schema;  ///< The name of its definition in schemas/suite.schema.json.
  /// Adds the text of a flag to what earlier flags have given for the key. If this is null, the
  /// text replaces the value.
  void (*add_flag)(Value& value, const Value& text) = nullptr;
  /// Tells whether a value is a path, which starts from the directory of the suite file.
  bool (*is_path)(const Value& value) = nullptr;
  bool merges_by_name = false;  ///< Whether an override keeps the members that it does not name.
};

template <class T>
struct Type {
  /// Converts a value that is not null. Throws an `Error` that points at a bad value.
  T (*read)(const Value& value);
  Syntax syntax;
};

/// The type of a key, and the member of `Config` that gets its value.
struct Field {
  template <class T, class Part, class Member>
  Field(const Type<T>& type, Member Part::*member)
      : syntax(type.syntax),
        section(std::is_same_v<Part, Policy>    ? "Flags for running"
                : std::is_same_v<Part, Judging> ? "Flags for comparing"
                                                : "Flags for the suite"),
        read([&type, member](Config& config, const Value& value) {
          member_of(config, member) = type.read(value);
        }),
        address_in([member](const Config& config) { return &member_of(config, member); }) {}

  Syntax syntax;
  std::string_view section;  ///< The title under which the help lists the key's flag.
  std::function<void(Config&, const Value&)> read;
  std::function<const void*(const Config&)> address_in;
};

/// What a flag needs in order to have an effect. Without it, the flag is refused.
enum class Needs { nothing, baseline, out, slurm, other_host };

struct Key {
  std::string_view name;  ///< A key under another one has a dot, as in `slurm.time`.
  Field field;
  /// The flag as the help shows it, or nothing. A flag with no value sets the key to true. The few
  /// flags that do more than set their key are in flags.cpp.
  std::string_view flag;
  /// The commands that take the key's flag. Only a key that no plan depends on may list `resume`.
  std::vector<SuiteCommand> commands;
  std::string_view help;
  Needs needs = Needs::nothing;
  bool is_stored = true;  ///< If not, the key applies to one call, and no result directory has it.

  std::string_view parent() const;  ///< Returns the name before the dot, or nothing.
  std::string_view leaf() const { return name.substr(name.find('.') + 1); }
  const Value& value_in(const Value& document) const;
  bool is_taken_by(SuiteCommand command) const;
};

const std::vector<Key>& keys();

/// Returns null if there is no key of that name.
const Key* find_key(std::string_view name);

}  // namespace runbench::suite
