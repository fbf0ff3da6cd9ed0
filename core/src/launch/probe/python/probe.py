"""Turns the events of a training loop into steps, and records each step."""

from __future__ import annotations

import atexit
import json
import os
import sys
import weakref
from collections.abc import Mapping
from contextlib import suppress
from threading import get_ident
from time import perf_counter
from typing import Any, Callable

from . import parameters, report_off, setting
from .device_clock import ACCELERATORS, DeviceClock, is_capturing
from .losses import Losses
from .records import RecordFile

# The signs that the time before a step was not all spent on training. A record holds their sum.
EVALUATION_MODE, OTHER_LOADER, CHECKPOINT, PARAMETER_CHECK = 1, 2, 4, 8


def batch_size(batch: Any, tensor_type: type, depth: int = 4) -> int:
    """Returns the leading dimension of the first tensor in a batch, or 0 if it has none."""
    if isinstance(batch, tensor_type):
        tensor: Any = batch
        return int(tensor.size(0)) if tensor.dim() > 0 else 0
    if depth > 0 and isinstance(batch, (list, tuple, Mapping)):
        for item in batch.values() if isinstance(batch, Mapping) else batch[:8]:
            size = batch_size(item, tensor_type, depth - 1)
            if size > 0:
                return size
    return 0


def has_compiled() -> bool:
    """Old releases of PyTorch drop an optimizer's hooks when they compile, so steps go unseen."""
    return bool(getattr(sys.modules.get("torch._dynamo.utils"), "counters", None))


class Activity:
    """What the script did during a span of time."""

    def __init__(self) -> None:
        self.wait = 0.0
        self.samples: dict[int, int] = {}  # It has an entry for each loader that gave a batch.
        self.training_loaders: set[int] = set()  # Those whose batch a backward pass followed.
        self.pauses = 0
        self.has_backward = False
        self.evaluation = 0.0  # The seconds of the evaluations that have ended.
        self.evaluation_start: float | None = None

    def begin_evaluation(self, seconds_ago: float = 0.0) -> None:
        if self.evaluation_start is None:
            self.evaluation_start = perf_counter() - seconds_ago

    def end_evaluation(self) -> None:
        """No event marks the end, so an evaluation lasts until a checkpoint or the exit."""
        if self.evaluation_start is not None:
            self.evaluation += perf_counter() - self.evaluation_start
            self.evaluation_start = None

    def add(self, later: Activity) -> None:
        self.wait += later.wait
        self.pauses |= later.pauses
        self.training_loaders |= later.training_loaders
        for loader, count in later.samples.items():
            self.samples[loader] = self.samples.get(loader, 0) + count


class Probe:
    """The state of one process. `Patches` calls its `on_` methods, and catches their errors.

    A step ends when its last optimizer returns. Which one was the last is known only when the next
    step begins, so that is when a step is recorded.
    """

    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.records_steps = os.environ.get("RUNBENCH_PROBE") != "check"
        self.is_on = True
        self.has_optimizer = False
        self.step_listeners: list[Callable[[int], None]] = []  # Called when a step begins.
        self.exit_listeners: list[Callable[[], None]] = []
        self.reset()
        os.register_at_fork(after_in_child=self.on_fork)
        atexit.register(self.on_exit)

    def on_fork(self) -> None:
        """A forked child, such as a loader's worker or a rank, starts with no steps of its own."""
        self.inherited = dict(vars(self))  # A child cannot free its parent's objects on a device.
        self.reset()

    def reset(self) -> None:
        self.directory = setting("DIRECTORY")
        self.max_steps = int(setting("MAX_STEPS") or 0)
        self.file: RecordFile | None = None
        self.step = 0
        self.optimizers: set[int] = set()  # Those that have stepped in the current step.
        self.depth = 0  # The number of `step` calls in progress.
        self.has_closure = False  # The latest backward pass came during such a call.
        self.outer_call: object = None  # It identifies the frame of the outermost one.
        self.current = Activity()  # From the end of the previous step to the latest optimizer.
        self.pending = Activity()  # Since the latest optimizer.
        self.previous_end = self.end = 0.0
        self.clock = DeviceClock(self.torch)
        self.previous_loaders: Mapping[int, int] = {}
        self.last_loader = 0
        self.thread = 0  # The thread that calls `backward`, once it is known.
        self.losses = Losses(self.torch) if setting("LOSS") else None
        self.checks: dict[int, tuple[int, weakref.finalize[Any, Any]]] = {}
        self.gradients: set[bool | None] = set()  # What each optimizer's state has shown.
        self.may_have_updated = False
        self.scaler: Any = None
        self.peak_bytes = 0
        self.is_finished = self.is_capped = False

    def turn_off(self, reason: object) -> None:
        if self.is_on:
            self.is_on = False
            report_off(self.directory, reason)

    def output(self) -> RecordFile:
        if self.file is None:
            self.file = RecordFile(self.torch, self.directory)
        return self.file

    def is_training_thread(self) -> bool:
        """A thread that prefetches batches or saves in the background does not hold training up."""
        return self.thread in (0, get_ident())

    def on_loader_start(self, loader: Any, iterator: Any, seconds: float) -> None:
        if self.is_training_thread():
            self.pending.wait += seconds

    def on_fetch(self, iterator: Any, batch: Any, seconds: float) -> None:
        if not self.is_training_thread():
            return
        self.follow_states()
        self.pending.wait += seconds
        if batch is None:  # The epoch is over, and the loader has waited for its workers to end.
            return
        sampler = iterator._index_sampler
        size = batch_size(batch, self.torch.Tensor) or int(getattr(sampler, "batch_size", 0) or 0)
        self.last_loader = loader = id(sampler)
        self.pending.samples[loader] = self.pending.samples.get(loader, 0) + size
        if loader not in self.current.training_loaders:
            self.pending.begin_evaluation(seconds)

    def on_backward(self, loss: Any) -> None:
        self.thread = self.thread or get_ident()
        if self.losses is not None and not (self.depth and self.pending.has_backward):
            self.losses.add(loss)  # Of a closure's evaluations, as in L-BFGS, the first counts.
        self.pending.has_backward = True
        self.has_closure = self.depth > 0
        self.pending.training_loaders.add(self.last_loader)

    def on_scale(self, scaler: Any, loss: Any, scaled: Any) -> None:
        self.scaler = scaler
        if self.losses is not None:
            self.losses.note_scaling(loss, scaled)

    def on_pause(self, sign: int) -> None:
        if not self.is_training_thread():
            return
        self.pending.pauses |= sign
        if sign == EVALUATION_MODE:
            self.pending.begin_evaluation()
        elif sign == CHECKPOINT:
            self.pending.end_evaluation()

    def on_memory_reset(self) -> None:
        if self.records_steps:
            self.read_peak_memory()

    def on_optimizer_start(self, optimizer: Any, caller: Any) -> None:
        """`caller` is the frame of the call. It shows whether an earlier call is still going."""
        if self.depth and not self.is_nested(caller):
            self.depth = 0  # That call raised an exception.
        if self.records_steps and is_capturing(self.torch):
            self.turn_off("the optimizer runs inside a CUDA graph, whose replays it cannot see")
        elif self.depth == 0:
            self.outer_call = (id(caller), caller.f_code)
            if self.begins_step(optimizer):
                self.begin_step()
            self.optimizers.add(id(optimizer))
            self.note_gradients(optimizer)
            if id(optimizer) not in self.checks:
                self.watch(optimizer)
        self.depth += 1

    def on_optimizer_made(self) -> None:
        self.has_optimizer = True

    def on_optimizer_end(self, optimizer: Any) -> None:
        self.note_gradients(optimizer)
        self.depth = max(self.depth - 1, 0)
        if self.depth > 0:
            return
        self.end = perf_counter()
        if self.records_steps:
            self.clock.mark_end(self.step)
        self.current.add(self.pending)
        self.pending = Activity()
        if self.losses is not None:
            if len(self.optimizers) == 1:
                self.losses.assign_to(self.step)
            self.losses.pending.clear()

    def note_gradients(self, optimizer: Any) -> None:
        """A closure computes the gradients during a step, and a hook may clear them after it."""
        self.may_have_updated = self.may_have_updated or parameters.may_update(optimizer)

    def is_nested(self, frame: Any) -> bool:
        while frame is not None:
            frame = frame.f_back
            if frame is not None and (id(frame), frame.f_code) == self.outer_call:
                return True
        return False

    def begins_step(self, optimizer: Any) -> bool:
        """A step may call several optimizers, as in a GAN, or one several times, as in ZeRO."""
        if self.step == 0 or self.is_capped or self.pending.samples:
            return True
        if id(optimizer) in self.optimizers:
            return self.pending.has_backward or self.has_closure or self.thread == 0
        return not self.optimizers  # The step's optimizers have been replaced by a new one.

    def begin_step(self) -> None:
        if self.is_capped:  # The script has caught the SystemExit, and goes on training.
            for stream in (sys.stdout, sys.stderr):
                with suppress(Exception):
                    stream.flush()
            os._exit(0)
        self.follow_states()
        for listener in self.step_listeners:
            listener(self.step + 1)
        if self.step == 0:
            if self.records_steps:
                self.output()
        elif self.step == self.max_steps:
            self.cap()
        else:
            self.record_step(is_last=False)
        self.step += 1
        self.optimizers.clear()

    def record_step(self, is_last: bool) -> None:
        activity, self.current = self.current, Activity()
        began, self.previous_end = self.previous_end, self.end
        loaders, previous = activity.samples, self.previous_loaders
        self.previous_loaders = loaders
        if not self.records_steps:
            return
        line = f'{{"step": {self.step}'
        if self.step > 1 and self.end > began:
            line += f', "time": {(self.end - began) * 1e3:.4f}'
        if loaders:
            training = activity.training_loaders or {self.last_loader}
            samples = sum(loaders.get(loader, 0) for loader in training)
            line += f', "wait": {activity.wait * 1e3:.4f}, "samples": {samples}'
            if any(loader not in training and loader not in previous for loader in loaders):
                activity.pauses |= OTHER_LOADER
        if activity.pauses:
            line += f', "pause": {activity.pauses}'
        line += "}"
        for step, time in self.clock.read(is_last):
            line += f'\n{{"time_of_step": {step}, "device_time": {time:.4f}}}'
        for step, loss in self.losses.read(is_last) if self.losses else ():
            line += f'\n{{"loss_of_step": {step}, "loss": {json.dumps(loss)}}}'
        self.output().write_line(line)

    def cap(self) -> None:
        """Every rank reaches the next step's optimizer, and has logged the last step by then."""
        self.is_capped = True
        self.finish(has_crashed=False)
        with suppress(OSError):  # The job must end even if the disk is full.
            self.output().write(max_steps=self.max_steps)
            open(os.path.join(self.directory, "capped"), "w").close()
        raise SystemExit(0)

    def watch(self, optimizer: Any) -> None:
        """Checks the parameters when the optimizer is freed, so as not to keep a model alive."""
        trained = parameters.trained_parameters(optimizer)
        self.clock.choose_device(trained)
        states = [getattr(optimizer, "state", None)]
        check = weakref.finalize(optimizer, self.on_optimizer_freed, id(optimizer), trained, states)
        check.atexit = False
        self.checks[id(optimizer)] = (self.step, check)

    def follow_states(self) -> None:
        """Lets go of a state that its optimizer has replaced, so that its memory is freed."""
        for _, check in list(self.checks.values()):
            found = check.peek()
            if found is not None:
                found[2][2][0] = getattr(found[0], "state", None)

    def on_optimizer_freed(self, key: int, trained: list[Any], states: Any) -> None:
        if key not in self.checks:
            return
        first_step, _ = self.checks.pop(key)
        self.optimizers.discard(key)
        # A script that makes an optimizer for each step would be checked at each step.
        if self.is_on and first_step < self.step:
            self.on_pause(PARAMETER_CHECK)
            try:
                self.check(trained, states)
            except Exception as error:
                self.turn_off(error)
        else:
            self.gradients.add(None)

    def check(self, trained: list[Any], states: Any) -> None:
        values = states[0].values() if isinstance(states[0], dict) else ()
        self.gradients.add(parameters.had_gradient(self.torch, values))
        if parameters.holds_nan(self.torch, trained):
            self.output().write(diverged="parameters", after_step=self.step)

    def read_peak_memory(self) -> None:
        for name in ACCELERATORS:
            backend = vars(self.torch).get(name)
            if backend and hasattr(backend, "max_memory_allocated") and backend.is_initialized():
                self.peak_bytes = max(self.peak_bytes, backend.max_memory_allocated())

    def on_exit(self, code: int = 0) -> None:
        """After a crash the run has failed anyway, and a device may never answer."""
        if self.step > 0:
            self.finish(has_crashed=code != 0 or hasattr(sys, "last_value"))
        elif self.thread and self.records_steps and self.is_on:
            with suppress(OSError):
                if self.has_optimizer and not has_compiled():
                    self.output().write(no_update="no_step")
                self.output().write(no_optimizer=True)

    def finish(self, has_crashed: bool) -> None:
        if self.is_finished or not self.is_on:
            return
        self.is_finished = True
        checks, self.checks = self.checks, {}
        try:
            self.pending.end_evaluation()
            self.record_step(is_last=not has_crashed)
            for listener in self.exit_listeners:
                listener()
            self.on_memory_reset()
            if self.peak_bytes > 0:
                self.output().write(peak_bytes=self.peak_bytes)
            if has_crashed:
                return
            if self.records_steps and self.pending.evaluation > 0 and not self.is_capped:
                self.output().write(final_evaluation=round(self.pending.evaluation * 1e3, 4))
            for _, check in checks.values():
                found = check.detach()
                if found is not None:
                    self.check(*found[2][1:])
            if self.scaler is not None and parameters.has_collapsed(self.scaler):
                self.output().write(diverged="loss_scale", after_step=self.step)
            if not self.may_have_updated:
                self.output().write(no_update="no_gradient")
            # A Trainer's rates assume that it took all of its planned steps.
            if not self.records_steps and "transformers.trainer" in sys.modules:
                self.output().write(counted_steps=self.step)
            if self.file is not None:
                if True in self.gradients or self.gradients == {False}:
                    self.file.write(had_gradient=True in self.gradients)
                self.file.write(end=True)
        except Exception as error:
            self.turn_off(error)
