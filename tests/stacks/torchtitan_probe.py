"""Gives torchtitan's own configuration code the trainer's arguments, and says what came of them.

Usage: torchtitan_probe.py REPORT.json ARGUMENT...

The one thing stood in for is the answer to "is this GPU new enough for float8?".
"""

import importlib
import importlib.util
import json
import sys
from pathlib import Path

import torch
from torchao.float8 import Float8LinearConfig

GPUS = 8


def load_config(arguments):
    if importlib.util.find_spec("torchtitan.config") is None:
        module = importlib.import_module("torchtitan.config_manager")
    else:
        module = importlib.import_module("torchtitan.config")
    if hasattr(module, "ConfigManager"):
        return module.ConfigManager().parse_args(arguments)
    return module.ConfigLoader().load(arguments)


def recipe_of(torchao_config):
    """Names the recipe that torchao was given, whatever torchtitan calls it."""
    if torchao_config is None:
        return "bf16"
    if torchao_config.enable_fsdp_float8_all_gather:
        return "tensorwise"
    for name in ("rowwise", "rowwise_with_gw_hp"):
        if torchao_config == Float8LinearConfig.from_recipe_name(name):
            return name
    return repr(torchao_config)


def converted_modules(config):
    """Up to 0.2, converters rewrite a built model. Two layers with Llama's names show how."""
    from torchtitan.distributed import ParallelDims
    from torchtitan.protocols.model_converter import build_model_converters

    degrees = {name: 1 for name in ParallelDims.__dataclass_fields__ if not name.startswith("_")}
    dims = ParallelDims(**{**degrees, "dp_shard": GPUS, "world_size": GPUS})
    model = torch.nn.ModuleDict({name: torch.nn.Linear(16, 16) for name in ("wq", "output")})
    build_model_converters(config, dims).convert(model)
    return [getattr(model[name], "config", None) for name in ("wq", "output")]


def converted_configs(model):
    """From 0.3, they rewrite the model's configuration."""
    from torchtitan.models.common.linear import Linear

    found = {name: layer for name, layer, *_ in model.traverse(Linear.Config)}
    output = found.pop("lm_head", None) or found.pop("output")
    inner = [getattr(layer, "_torchao_config", None) for layer in found.values()]
    assert all(one == inner[0] for one in inner), "only some layers were converted"
    return inner[0], getattr(output, "_torchao_config", None)


def describe(config):
    training = config.training
    length = getattr(training, "seq_len", None) or training.max_context_length
    if hasattr(training, "num_tokens_per_microbatch_per_dp_rank"):
        batch = training.num_tokens_per_microbatch_per_dp_rank / length
    else:
        batch = getattr(training, "local_batch_size", None) or training.batch_size

    if hasattr(config, "job"):
        inner, output = converted_modules(config)
    else:
        spec = getattr(config, "model_spec", config)
        inner, output = converted_configs(spec.model)
    return {
        "steps": training.steps,
        "batch_size": batch,
        "length": length,
        "recipe": recipe_of(inner),
        "output_recipe": recipe_of(output),
    }


def main():
    report, *arguments = sys.argv[1:]
    importlib.import_module("torchtitan.train")  # Registers the models and their converters.
    for name, module in list(sys.modules.items()):
        if name.startswith("torchtitan.") and hasattr(module, "has_cuda_capability"):
            module.has_cuda_capability = lambda major, minor: True
    Path(report).write_text(json.dumps(describe(load_config(arguments))))


if __name__ == "__main__":
    main()
