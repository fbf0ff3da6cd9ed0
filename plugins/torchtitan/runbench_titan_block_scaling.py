"""The config of runbench_titan_config.py, with its layers converted to MXFP8 or NVFP4.

runbench writes this file into a run's directory, and names the recipe in the variable
RUNBENCH_TITAN_BLOCK_RECIPE.
"""

import dataclasses
import importlib
import importlib.util
import os
import sys
from typing import Any

import runbench_titan_config


def _converter(recipe: str) -> Any:
    # Llama's own policy says which layers save their inputs in MXFP8. It is loaded only for Llama.
    llama = sys.modules.get("torchtitan_recipes.models.llama3")
    policy = getattr(llama, "llama3_mxfp8_linear_converter_config", None)
    if recipe == "mxfp8" and policy:
        return policy()
    if importlib.util.find_spec("torchtitan.components.quantization"):
        module = "torchtitan.components.quantization." + ("mx" if recipe == "mxfp8" else recipe)
    else:
        module = "torchtitan.config.transform"
    return getattr(importlib.import_module(module), f"{recipe.upper()}LinearConverter").Config()


def adjusted() -> Any:
    config = runbench_titan_config.adjusted()
    converter = _converter(os.environ["RUNBENCH_TITAN_BLOCK_RECIPE"])
    # The output projection is outside the layers, so it stays in bf16, as it does with float8.
    converter.fqns = ["layers"]
    if hasattr(config, "model_spec"):
        converter.model_compile_enabled = True
        model = config.model_spec.model
        converted = converter.build().convert(model)
        config.model_spec = dataclasses.replace(config.model_spec, model=converted or model)
    else:
        config.model = converter.build().convert(config.model)
    return config
