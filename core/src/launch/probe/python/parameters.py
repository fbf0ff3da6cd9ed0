"""Finds out whether training has diverged or had no gradient, which a trainer's log may hide.

This is the one place where the probe reads tensors by default. It does so only when an optimizer
has taken its last step.
"""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any, Iterable

from .device_clock import ACCELERATORS, is_capturing

# Reading from any other device, such as XLA, could start a compilation or a collective.
READABLE_DEVICES = ("cpu", "mps", *ACCELERATORS)

# A loss scale starts at 2**16 and is halved for each step whose gradients are not finite.
COLLAPSED_SCALE = 2.0**-16


def trained_parameters(optimizer: Any) -> list[Any]:
    """Leaves out the parameters that get no gradient, since they may be uninitialised."""
    every = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    return [parameter for parameter in every if parameter.grad is not None] or [
        parameter for parameter in every if parameter.requires_grad
    ]


def may_update(optimizer: Any) -> bool:
    """PyTorch's own optimizers skip each parameter without a gradient. Others may need none."""
    return not type(optimizer).__module__.startswith("torch.optim.") or any(
        parameter.grad is not None
        for group in optimizer.param_groups
        for parameter in group["params"]
    )


def local_values(torch: Any, parameter: Any) -> Any:
    """Returns this process's own part of a parameter, or None if it cannot be read safely."""
    values = getattr(parameter, "_local_tensor", parameter).detach()
    if type(values) is not torch.Tensor or values.device.type not in READABLE_DEVICES:
        return None
    if values.layout != torch.strided or values.numel() == 0:
        return None
    # FSDP frees a parameter's storage and keeps its shape, so reading it would crash the process.
    last = values.storage_offset() + sum((n - 1) * s for n, s in zip(values.shape, values.stride()))
    if values.untyped_storage().nbytes() <= last * values.element_size():
        return None
    return torch.view_as_real(values) if values.is_complex() else values


def holds_nan(torch: Any, parameters: Iterable[Any]) -> bool:
    """Infinities do not count: masks hold them on purpose, and a diverged one soon becomes NaN."""
    if is_capturing(torch):
        return False
    for parameter in parameters:
        with suppress(Exception):  # Some types, such as float8, have no maximum.
            values = local_values(torch, parameter)
            # Unlike `isnan`, the maximum needs no temporary tensor on a device that may be full.
            if values is not None and math.isnan(values.max().item()):
                return True
    return False


def had_gradient(torch: Any, states: Iterable[Any]) -> bool | None:
    """Reads an optimizer's running means of the gradients. Returns None if they do not tell."""
    if is_capturing(torch):
        return None
    answer = None
    with suppress(Exception):
        for state in states:
            # A mean decays to 0 after a long time without a gradient, but a mean square does not.
            names = [name for name in ("exp_avg", "exp_avg_sq", "momentum_buffer") if name in state]
            means = [local_values(torch, state[name]) for name in names]
            if not means or any(mean is None for mean in means):
                return None
            if any(mean.max().item() != 0 or mean.min().item() != 0 for mean in means):
                return True
            if "exp_avg_sq" not in state:
                return None
            answer = False
        return answer
    return None


def has_collapsed(scaler: Any) -> bool:
    """A GradScaler keeps the parameters finite by skipping every step whose loss is NaN."""
    return bool(scaler.get_scale() < COLLAPSED_SCALE)
