#include "installation.hpp"

#include <fmt/format.h>

#include "formats/files.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::torchtitan {
namespace fs = std::filesystem;
namespace {

using scan::contains;

std::string source_of(const fs::path& file) {
  return fs::is_regular_file(file) ? formats::read_text(file) : "";
}

fs::path root_of(const Value& given, const Context& context) {
  if (given.is_null()) {
    if (const auto package = context.find_python_package("torchtitan"))
      return fs::path(*package).parent_path();
    throw Error(
        fmt::format("no torchtitan checkout was named, and '{}' has no torchtitan installed",
                    context.python),
        "give --root DIR or $TORCHTITAN_ROOT, or choose another interpreter with --python");
  }
  fs::path root = given.text();
  if (fs::is_directory(root / "torchtitan") || fs::exists(root / "run_train.sh")) return root;
  if (root.filename() == "torchtitan" && fs::exists(root / "train.py")) return root.parent_path();
  throw Error(given.where(),
              fmt::format("'{}' {}", root.string(),
                          fs::exists(root) ? "holds no torchtitan package" : "does not exist"),
              "name the directory that holds torchtitan/ and run_train.sh");
}

void add_recipes(std::initializer_list<const char*> names, Installation& found) {
  found.recipes.insert(found.recipes.end(), names.begin(), names.end());
}

void inspect_mx_flags(const fs::path& package, Installation& found) {
  const std::string mx = source_of(package / "components/quantization/mx.py");
  if (mx.empty()) return;
  found.mx_name = "mx";
  for (const char* name : {"quantize.dense.mx", "quantize.linear.mx"}) {
    if (contains(mx, name)) found.mx_name = name;
  }
  found.takes_torchao_mx_names = !contains(mx, "NAME_MAP");
  add_recipes({"mxfp8", "mxfp8_cublas"}, found);
  if (found.takes_torchao_mx_names) add_recipes({"mxfp8_cublas_rceil"}, found);
}

/// From 0.3, each recipe has a converter class. 0.4 moved them all into one file.
void inspect_converters(const fs::path& package, Installation& found) {
  std::string source = source_of(package / "config/transform/quantization.py");
  for (const char* file : {"float8.py", "mx.py", "nvfp4.py"})
    source += source_of(package / "components/quantization" / file);
  if (contains(source, "enable_fsdp_float8_all_gather")) add_recipes({"tensorwise"}, found);
  if (fs::exists(package / "components/quantization/float8.py"))
    add_recipes({"rowwise", "rowwise_with_gw_hp"}, found);
  if (contains(source, "class MXFP8LinearConverter")) add_recipes({"mxfp8"}, found);
  if (contains(source, "class NVFP4LinearConverter")) add_recipes({"nvfp4"}, found);
}

void inspect_toml_generation(const fs::path& package, Installation& found) {
  std::string schema = source_of(package / "config/job_config.py");
  if (schema.empty()) schema = source_of(package / "config_manager.py");
  const std::string float8 = source_of(package / "components/quantization/float8.py");
  const bool has_llama3 = fs::is_directory(package / "models/llama3");

  found.toml_directory =
      fmt::format("./torchtitan/models/{}/train_configs", has_llama3 ? "llama3" : "llama");
  found.batch_flag = contains(schema, "local_batch_size") ? "--training.local_batch_size"
                                                          : "--training.batch_size";
  found.compile_flag =
      contains(schema, "class Compile") ? "--compile.enable" : "--training.compile";
  found.tokenizer_setting =
      contains(schema, "hf_assets_path")
          ? R"(hf_assets_path = "./assets/hf/Llama-3.1-8B")"
          : R"(tokenizer_path = "./assets/tokenizer/original/tokenizer.model")";
  found.has_force_recompute = !has_llama3 || contains(schema, "force_recompute_fp8_weight_in_bwd");
  found.float8_name = "float8";
  for (const char* name : {"quantize.dense.float8", "quantize.linear.float8"}) {
    if (contains(float8, name)) found.float8_name = name;
  }
  add_recipes({"tensorwise", "rowwise", "rowwise_with_gw_hp"}, found);
  inspect_mx_flags(package, found);
}

void inspect_python_generation(const fs::path& package, Installation& found) {
  const bool counts_tokens =
      contains(source_of(package / "config/configs.py"), "num_tokens_per_microbatch_per_dp_rank");
  found.configuration = Installation::Configuration::python;
  found.batch_flag = counts_tokens ? "" : "--training.local_batch_size";
  found.compile_flag = "--compile.enable";
  inspect_converters(package, found);
}

}  // namespace

Installation find_installation(const Value& root, const Context& context) {
  Installation found{.root = root_of(root, context)};
  const fs::path package = found.root / "torchtitan";
  found.has_run_script = fs::exists(found.root / "run_train.sh");
  found.run_script_splits_words = contains(source_of(found.root / "run_train.sh"), "$overrides");
  if (!found.has_run_script && fs::exists(found.root / "run_llama_train.sh")) {
    throw Error(root.where(),
                fmt::format("the torchtitan in '{}' is too old: it has no run_train.sh",
                            found.root.string()),
                "use a checkout from March 2025 or later");
  }

  if (fs::exists(package / "config/loader.py") && !fs::exists(package / "config/manager.py")) {
    found.configuration = Installation::Configuration::python_only;
    inspect_converters(package, found);
  } else if (fs::exists(package / "models/llama3/config_registry.py")) {
    inspect_python_generation(package, found);
  } else if (fs::is_directory(package / "models")) {
    inspect_toml_generation(package, found);
  } else {
    throw Error(root.where(),
                fmt::format("cannot tell which torchtitan '{}' holds: it has no torchtitan/models",
                            found.root.string()),
                "to launch it yourself, use the command plugin with 'parser: torchtitan'");
  }
  return found;
}

}  // namespace runbench::torchtitan
