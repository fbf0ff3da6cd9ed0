"""Connects the probe to PyTorch, in such a way that neither the job nor its compiler notices."""

from __future__ import annotations

import functools
import os
import sys
from threading import get_ident
from time import perf_counter
from typing import TYPE_CHECKING, Any, Callable

from .probe import CHECKPOINT, EVALUATION_MODE, Probe

if TYPE_CHECKING:
    from . import AfterImport

# The functions that write a checkpoint, by module.
SAVERS = {
    "torch": ("save",),
    "torch.distributed.checkpoint": ("save", "async_save", "save_state_dict"),
    "safetensors.torch": ("save_file",),
}


class Patches:
    """Wraps PyTorch's functions. Each wrapper reports to the probe through `self.notify`."""

    def __init__(self, torch: Any, probe: Probe) -> None:
        self.torch = torch
        self.probe = probe
        self.notify: Callable[..., None] = self.guarded
        self.is_compiling: Callable[[], bool] = bool
        self.skip_code: Callable[[Any], None] | None = None
        self.wrappers: list[Any] = []
        self.handles: list[Any] = []
        self.is_in_backward = False
        self.loading_threads: set[int] = set()

    def guarded(self, event: Callable[..., None], *arguments: Any) -> None:
        """A fault in the probe turns it off, and never reaches the job."""
        if self.probe.is_on:
            try:
                event(*arguments)
            except Exception as error:
                self.probe.turn_off(error)

    def apply(self, after_import: AfterImport) -> None:
        torch = self.torch

        def when_imported(name: str, patch: Callable[[Any], None]) -> None:
            after_import(name, lambda module: self.guarded(patch, module))

        self.hook_optimizers(lambda hook: hook)
        self.wrap_exit()
        self.wrap_backward()
        self.wrap_scaler(getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler)
        when_imported("torch._dynamo", self.hide_from_compiler)
        if not self.probe.records_steps:
            return
        loaders = torch.utils.data.dataloader
        self.time_loader_calls(loaders.DataLoader, "__iter__", self.probe.on_loader_start)
        self.time_loader_calls(loaders._BaseDataLoaderIter, "__next__", self.probe.on_fetch)
        self.report_calls(torch.optim.Optimizer, "__init__", self.probe.on_optimizer_made)
        self.report_calls(torch.nn.Module, "eval", self.probe.on_pause, EVALUATION_MODE)
        self.report_calls(torch.cuda, "reset_peak_memory_stats", self.probe.on_memory_reset)
        for name, savers in SAVERS.items():
            when_imported(name, functools.partial(self.wrap_savers, savers))

    def hide_from_compiler(self, dynamo: Any) -> None:
        """Tracing the probe would add graph breaks, and its counters would cause recompiles."""
        self.notify = dynamo.disable(self.guarded)
        self.hook_optimizers(dynamo.disable)
        compiler = getattr(self.torch, "compiler", None)
        self.is_compiling = getattr(compiler, "is_compiling", None) or dynamo.is_compiling
        self.skip_code = dynamo.eval_frame.skip_code
        for wrapper in self.wrappers:
            dynamo.eval_frame.skip_code(wrapper.__code__)

    def replace(self, owner: Any, name: str, wrapper: Any) -> None:
        original = getattr(owner, name)
        setattr(owner, name, functools.wraps(original)(wrapper))
        home = sys.modules.get(original.__module__)
        if getattr(home, name, None) is original:  # Pickle looks a function up in its own module.
            setattr(home, name, wrapper)
        self.wrappers.append(wrapper)
        if self.skip_code is not None:
            self.skip_code(wrapper.__code__)

    def hook_optimizers(self, decorate: Callable[[Any], Any]) -> None:
        module = sys.modules["torch.optim.optimizer"]

        def before(optimizer: Any, args: Any, kwargs: Any) -> None:
            caller: Any = sys._getframe(1)
            while caller.f_globals is not vars(module) and caller.f_back is not None:
                caller = caller.f_back
            self.guarded(self.probe.on_optimizer_start, optimizer, caller)

        def after(optimizer: Any, args: Any, kwargs: Any) -> None:
            self.guarded(self.probe.on_optimizer_end, optimizer)

        for handle in self.handles:
            handle.remove()
        self.handles = [
            module.register_optimizer_step_pre_hook(decorate(before)),
            module.register_optimizer_step_post_hook(decorate(after)),
        ]

    def wrap_exit(self) -> None:
        """`os._exit` skips the handlers of `atexit`. Every forked worker ends with it."""
        original = os._exit

        def exit_now(status: int) -> None:
            self.guarded(self.probe.on_exit, status)
            original(status)

        self.replace(os, "_exit", exit_now)

    def wrap_backward(self) -> None:
        """Wrapping `torch.autograd.backward` instead would break TorchScript."""
        original = self.torch.Tensor.backward

        def backward(tensor: Any, *args: Any, **kwargs: Any) -> Any:
            if self.is_compiling() or self.is_in_backward:
                return original(tensor, *args, **kwargs)
            self.notify(self.probe.on_backward, tensor)
            self.is_in_backward = True
            try:
                return original(tensor, *args, **kwargs)
            finally:
                self.is_in_backward = False

        self.replace(self.torch.Tensor, "backward", backward)

    def wrap_scaler(self, scaler_type: Any) -> None:
        """A GradScaler multiplies the loss, and skips the optimizer in a step that overflows."""
        original_scale, original_step = scaler_type.scale, scaler_type.step

        def scale(scaler: Any, outputs: Any) -> Any:
            scaled = original_scale(scaler, outputs)
            if not self.is_compiling():
                self.notify(self.probe.on_scale, scaler, outputs, scaled)
            return scaled

        def step(scaler: Any, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
            if self.is_compiling():
                return original_step(scaler, optimizer, *args, **kwargs)
            self.notify(self.probe.on_optimizer_start, optimizer, sys._getframe())
            result = original_step(scaler, optimizer, *args, **kwargs)
            self.notify(self.probe.on_optimizer_end, optimizer)
            return result

        self.replace(scaler_type, "scale", scale)
        self.replace(scaler_type, "step", step)

    def time_loader_calls(self, owner: Any, name: str, event: Callable[..., None]) -> None:
        """Reports each call's result and time, except for a loader inside another's dataset."""
        original = getattr(owner, name)

        def call(loader: Any) -> Any:
            if self.is_compiling() or get_ident() in self.loading_threads:
                return original(loader)
            self.loading_threads.add(get_ident())
            began, result = perf_counter(), None
            try:
                result = original(loader)
                return result
            finally:
                self.loading_threads.discard(get_ident())
                self.notify(event, loader, result, perf_counter() - began)

        self.replace(owner, name, call)

    def wrap_savers(self, names: tuple[str, ...], module: Any) -> None:
        for name in names:
            if hasattr(module, name):
                self.report_calls(module, name, self.probe.on_pause, CHECKPOINT)

    def report_calls(self, owner: Any, name: str, *event: Any) -> None:
        original = getattr(owner, name)

        def call(*args: Any, **kwargs: Any) -> Any:
            # Pickling any tensor calls `torch.save` with this argument, and is no checkpoint.
            if not self.is_compiling() and kwargs.get("_use_new_zipfile_serialization", True):
                self.notify(*event)
            return original(*args, **kwargs)

        self.replace(owner, name, call)
