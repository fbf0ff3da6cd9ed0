// The types that a suite key can have. A type says how its values are written in a file and in a
// flag, and converts them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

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

extern const Type<bool> kBoolean;
extern const Type<int> kCount;
extern const Type<int> kRepeatCount;
extern const Type<int> kJobCount;
extern const Type<double> kDuration;
extern const Type<double> kFraction;
extern const Type<std::filesystem::path> kPath;
extern const Type<std::string> kProgram;  ///< A path, or a name to search for.
extern const Type<bool> kExecutor;        ///< Converts to whether the executor is Slurm.
extern const Type<Value::List> kNames;
extern const Type<Value::List> kName;  ///< Like `kNames`, but a flag gives one name.
extern const Type<Value::List> kAxisGroups;
extern const Type<Value::List> kRules;
extern const Type<Value::List> kCommands;
extern const Type<std::vector<GateSetting>> kGates;
extern const Type<SlurmSettings> kSlurm;  ///< Only holds the keys under it, which fill it.

// These stay as they were written, until the plugin or the case is known.
extern const Type<Value> kPlugin;
extern const Type<Value> kOptions;
extern const Type<Value> kMatrix;
extern const Type<Value> kRule;
extern const Type<Value> kVariables;
extern const Type<Value> kDirectory;
extern const Type<Value> kWords;
extern const Type<Value> kScalar;
extern const Type<Value> kDevices;

}  // namespace runbench::suite
