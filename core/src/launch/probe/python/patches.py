"""Connects the probe to PyTorch, in such a way that neither the job nor its compiler notices."""

from __future__ import annotations

import functools
import os
import sys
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

    def guarded(self, event: Callable[..., None], *arguments: Any) -> None:
        """A fault in the probe turns it off, and never reaches the job."""
        if self.probe.is_on:
            try:
                event(*arguments)
            except Exception as error:
                self.probe.turn_off(error)

    def apply(self, after_import: AfterImport) -> None:
        torch = self.torch
        if not hasattr(sys.modules["torch.optim.optimizer"], "register_optimizer_step_pre_hook"):
            self.probe.turn_off(f"it needs PyTorch 2.0 or later, and this is {torch.__version__}")
            return

        def when_imported(name: str, patch: Callable[[Any], None]) -> None:
            after_import(name, lambda module: self.guarded(patch, module))

        self.hook_optimizers(lambda hook: hook)
        self.wrap_exit()
        self.wrap_backward()
        self.wrap_scaler(getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler)
        when_imported("torch._dynamo", self.hide_from_compiler)
        if not self.probe.records_steps:
            return
        self.wrap_loaders(torch.utils.data.dataloader)
        self.report_calls(torch.nn.Module, "eval", self.probe.on_pause, EVALUATION_MODE)
        self.report_calls(torch.cuda, "reset_peak_memory_stats", self.probe.on_memory_reset)
        for name, savers in SAVERS.items():
            when_imported(name, functools.partial(self.wrap_savers, savers))

    def hide_from_compiler(self, dynamo: Any) -> None:
        """Dynamo would trace the probe, which adds graph breaks, and recompiles for its counters."""
        self.notify = dynamo.disable(self.guarded)
        self.hook_optimizers(dynamo.disable)
        compiler = getattr(self.torch, "compiler", None)
        self.is_compiling = getattr(compiler, "is_compiling", None) or dynamo.is_compiling
        self.skip_code = dynamo.eval_frame.skip_code
        for wrapper in self.wrappers:
            dynamo.eval_frame.skip_code(wrapper.__code__)

    def replace(self, owner: Any, name: str, wrapper: Any) -> None:
        setattr(owner, name, functools.wraps(getattr(owner, name))(wrapper))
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
            self.guarded(self.probe.on_optimizer_end)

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
            self.notify(self.probe.on_optimizer_end)
            return result

        self.replace(scaler_type, "scale", scale)
        self.replace(scaler_type, "step", step)

    def wrap_loaders(self, module: Any) -> None:
        """`__iter__` starts the workers, and `__next__` waits for them."""
        original_iter = module.DataLoader.__iter__
        original_next = module._BaseDataLoaderIter.__next__

        def start(loader: Any) -> Any:
            if self.is_compiling():
                return original_iter(loader)
            began = perf_counter()
            iterator = original_iter(loader)
            self.notify(self.probe.on_wait, perf_counter() - began)
            return iterator

        def fetch(iterator: Any) -> Any:
            if self.is_compiling():
                return original_next(iterator)
            began = perf_counter()
            try:
                batch = original_next(iterator)
            except StopIteration:  # The loader has waited for its workers to end.
                self.notify(self.probe.on_wait, perf_counter() - began)
                raise
            self.notify(self.probe.on_batch, iterator, batch, perf_counter() - began)
            return batch

        self.replace(module.DataLoader, "__iter__", start)
        self.replace(module._BaseDataLoaderIter, "__next__", fetch)

    def wrap_savers(self, names: tuple[str, ...], module: Any) -> None:
        for name in names:
            if hasattr(module, name):
                self.report_calls(module, name, self.probe.on_pause, CHECKPOINT)

    def report_calls(self, owner: Any, name: str, *event: Any) -> None:
        original = getattr(owner, name)

        def call(*args: Any, **kwargs: Any) -> Any:
            if not self.is_compiling():
                self.notify(*event)
            return original(*args, **kwargs)

        self.replace(owner, name, call)
