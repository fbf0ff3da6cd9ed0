"""Gives torchtitan's own configuration code the trainer's arguments, and says what came of them.

Usage: torchtitan_probe.py REPORT.json ARGUMENT...

It stands in for two things: the answer to "is this GPU new enough?", and the GPU kernels that
torchtitan 0.4 imports from a nightly torchao. None of those kernels is called.
"""

import importlib
import importlib.util
import json
import logging
import sys
from pathlib import Path
from unittest import mock

import torch
from torchao.float8 import Float8LinearConfig

GPUS = 8

NIGHTLY_KERNELS = {
    "mx_formats.kernels": ["triton_to_mxfp8_32x32_swizzle_dim0_qdata_dim01_scale"],
    "moe_training.nvfp4_training.nvfp4_linear": [
        "_resolve_use_cutedsl",
        "_rht_amax",
        "_rht_quantize_row_col",
        "_weight_quantize_2d",
    ],
}


def add_nightly_kernels():
    for module_name, kernels in NIGHTLY_KERNELS.items():
        module = importlib.import_module(f"torchao.prototype.{module_name}")
        for kernel in kernels:
            vars(module).setdefault(kernel, mock.Mock())
    grouped = "torchao.prototype.moe_training.nvfp4_training.nvfp4_grouped_mm"
    sys.modules.setdefault(grouped, mock.Mock())


def load_config(arguments):
    if importlib.util.find_spec("torchtitan.config") is None:
        module = importlib.import_module("torchtitan.config_manager")
    else:
        module = importlib.import_module("torchtitan.config")
    if hasattr(module, "ConfigManager"):
        return module.ConfigManager().parse_args(arguments)
    return module.ConfigLoader().load(arguments)


def mx_recipe_of(torchao_config):
    for name, ours in (("mxfp8_cublas", "mxfp8"), ("mxfp8_cublas_rceil", "mxfp8_cublas_rceil")):
        known = type(torchao_config).from_recipe_name(name)
        # torchtitan chooses its own cast kernel, so the two configs are not equal as wholes.
        keys = ("elem_dtype", "block_size", "kernel_preference", "scale_calculation_mode")
        if all(getattr(torchao_config, key) == getattr(known, key) for key in keys):
            return ours
    return repr(torchao_config)


def recipe_of(torchao_config):
    """Names the recipe that torchao was given, whatever torchtitan calls it."""
    if torchao_config is None:
        return "bf16"
    if not isinstance(torchao_config, Float8LinearConfig):
        return mx_recipe_of(torchao_config)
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
    model = torch.nn.ModuleDict({name: torch.nn.Linear(32, 32) for name in ("wq", "output")})
    build_model_converters(config, dims).convert(model)
    return [recipe_of(getattr(model[name], "config", None)) for name in ("wq", "output")]


def recipe_of_layer(layer):
    """MXFP8 and NVFP4 have no settings here. Each is a class of layer."""
    for base in type(layer)._owner.__mro__:
        if base.__name__ in ("MXFP8Linear", "NVFP4Linear"):
            return base.__name__.removesuffix("Linear").lower()
    return recipe_of(getattr(layer, "_torchao_config", None))


def converted_configs(model):
    """From 0.3, they rewrite the model's configuration."""
    from torchtitan.models.common.linear import Linear

    found = {name: layer for name, layer, *_ in model.traverse(Linear.Config)}
    output = found.pop("lm_head", None) or found.pop("output")
    inner = [recipe_of_layer(layer) for layer in found.values()]
    assert all(one == inner[0] for one in inner), "only some layers were converted"
    return inner[0], recipe_of_layer(output)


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
        "recipe": inner,
        "output_recipe": output,
    }


def main():
    report, *arguments = sys.argv[1:]
    if importlib.util.find_spec("torchtitan.quantization"):
        add_nightly_kernels()
        importlib.import_module("torchtitan.config.transform")
    importlib.import_module("torchtitan.train")  # Registers the models and their converters.
    logging.basicConfig(level=logging.INFO, stream=sys.stdout, force=True)
    for name, module in list(sys.modules.items()):
        if name.startswith("torchtitan.") and hasattr(module, "has_cuda_capability"):
            module.has_cuda_capability = lambda major, minor: True
    Path(report).write_text(json.dumps(describe(load_config(arguments))))


if __name__ == "__main__":
    main()
