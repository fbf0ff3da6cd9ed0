"""A torchtitan config with the changes that torchtitan's flags cannot make.

runbench writes this file into a run's directory, and says what it wants in the variables
RUNBENCH_TITAN_BASE (MODULE:FUNCTION), _LENGTH, _RECIPE, _BATCH_SIZE and _STEPS. Only the first is
required.
"""

import dataclasses
import importlib
import os
from types import ModuleType
from typing import Any


def _import_registry(name: str) -> ModuleType:
    """Takes the same short and long module names as torchtitan's --module."""
    candidates = [
        f"torchtitan.models.{name}.config_registry",
        f"torchtitan.experiments.{name}.config_registry",
        f"{name}.config_registry",
    ]
    for candidate in candidates:
        try:
            return importlib.import_module(candidate)
        except ModuleNotFoundError as error:
            if not f"{candidate}.".startswith(f"{error.name}."):
                raise  # The module is there, but one of its own imports is not.
    return importlib.import_module(name)


def _set_batch_size(config: Any, sequences: int) -> None:
    training = config.training
    before = training.num_tokens_per_microbatch_per_dp_rank
    tokens = sequences * training.max_context_length
    training.num_tokens_per_microbatch_per_dp_rank = tokens
    # Recipes size this for their own batch; left alone, a larger one would be mostly padding.
    if documents := getattr(config.dataloader, "max_num_documents", None):
        config.dataloader.max_num_documents = max(documents, documents * tokens // before)


def _use_float8(config: Any, recipe: str) -> None:
    float8 = importlib.import_module("torchtitan.components.quantization.float8")
    converter = float8.Float8LinearConverter.Config
    # The output projection stays in bf16, as in upstream's presets. It has had two names.
    settings: dict[str, Any] = {"filter_fqns": ["output", "lm_head"]}
    if recipe == "tensorwise":
        settings["enable_fsdp_float8_all_gather"] = True
        settings["precompute_float8_dynamic_scale_for_fsdp"] = True
    else:
        settings["recipe_name"] = recipe

    if hasattr(config, "model_converters"):
        converters = [*config.model_converters.converters, converter(**settings)]
        config.model_converters = dataclasses.replace(
            config.model_converters, converters=converters
        )
        return
    # Converting the model that is there keeps whatever the base config chose for it.
    model = config.model_spec.model
    converted = converter(model_compile_enabled=True, **settings).build().convert(model)
    config.model_spec = dataclasses.replace(config.model_spec, model=converted or model)


def adjusted() -> Any:
    module, _, function = os.environ["RUNBENCH_TITAN_BASE"].partition(":")
    base = getattr(_import_registry(module), function)
    # The model is sized for its length, so this cannot be changed afterwards.
    length = os.environ.get("RUNBENCH_TITAN_LENGTH")
    config = base(seq_len=int(length)) if length else base()
    if steps := os.environ.get("RUNBENCH_TITAN_STEPS"):
        config.training.steps = int(steps)
    if batch_size := os.environ.get("RUNBENCH_TITAN_BATCH_SIZE"):
        _set_batch_size(config, int(batch_size))
    if recipe := os.environ.get("RUNBENCH_TITAN_RECIPE"):
        _use_float8(config, recipe)
    return config
