"""Records a trace of a few steps for `--profile`, and then ends the job.

PyTorch can run only one profiler at a time. So the probe's profiler gives way when the script's own
begins to record, and a trace that the script exports takes the place of the probe's.
"""

from __future__ import annotations

import atexit
import os
import shutil
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from .records import rank_of_process

if TYPE_CHECKING:
    from .patches import Patches

# The first steps compile, tune kernels and fill the loader's queue.
FIRST_STEP = 4
STEPS = 16


def cpu_wait() -> int | None:
    """Returns the nanoseconds that this thread has waited for a free CPU, if the kernel says."""
    with suppress(OSError, ValueError), open("/proc/thread-self/schedstat") as file:
        running, waiting, _ = map(int, file.read().split())
        return waiting if running > 0 else None
    return None


class Profiling:
    def __init__(self, patches: Patches) -> None:
        self.patches = patches
        self.torch = patches.torch
        self.probe = patches.probe
        self.profiler: Any = None
        self.owner = 0  # The process that started the profiler. A forked worker must not stop it.
        self.marker: Any = None
        self.first_step = self.step = 0
        self.waits: list[int] = []  # The values of `cpu_wait` at the ends of the traced steps.
        self.is_in_own_call = False
        self.running: set[int] = set()  # The script's profilers that are recording.
        self.unexported: Any = None  # The script's latest recording, until the script exports it.
        self.traces = 0

    def attach(self) -> None:
        self.probe.step_listeners.append(self.on_step)
        self.probe.exit_listeners.append(self.on_exit)
        # A process that ends while the profiler records would crash, even if the probe is off.
        # The handler that is registered last runs first.
        atexit.register(self.stop)
        atexit.register(self.patches.guarded, self.on_exit)
        # `torch.profiler.profile` uses this class for each recording of its schedule.
        inner = self.torch.autograd.profiler.profile
        self.wrap(inner, "_prepare_trace", before=self.on_script_start)
        self.wrap(inner, "__exit__", after=self.on_script_recorded)
        self.wrap(inner, "export_chrome_trace", after=self.on_script_export)
        self.mark_loader_start()

    def wrap(self, owner: Any, name: str, before: Any = None, after: Any = None) -> None:
        original = getattr(owner, name)

        def call(profiler: Any, *args: Any, **kwargs: Any) -> Any:
            if before and not self.is_in_own_call:
                self.patches.guarded(before, profiler)
            result = original(profiler, *args, **kwargs)
            if after and not self.is_in_own_call:
                self.patches.guarded(after, profiler, *args, *kwargs.values())
            return result

        self.patches.replace(owner, name, call)

    def mark_loader_start(self) -> None:
        """PyTorch marks each fetch, but not the start of the workers in each epoch."""
        loader_type = self.torch.utils.data.DataLoader
        original = loader_type.__iter__

        def start(loader: Any) -> Any:
            if self.patches.is_compiling():
                return original(loader)
            with self.torch.profiler.record_function("enumerate(DataLoader)#__iter__"):
                return original(loader)

        self.patches.replace(loader_type, "__iter__", start)

    def on_step(self, step: int) -> None:
        self.step = step
        if self.profiler is not None:
            self.end_marker()
            wait = cpu_wait()
            if wait is not None:
                self.waits.append(wait)
            if step == self.first_step + STEPS:
                self.export()
            else:
                name = f"ProfilerStep#{step} (runbench)"
                self.marker = self.torch.profiler.record_function(name)
                self.marker.__enter__()
        elif step >= FIRST_STEP - 1 and not self.running and self.traces == 0:
            self.start()
        # The ranks must end together, even if the script profiles only some of them. They finish
        # step 20 first, which some trainers record by default.
        if self.traces > 0 and step > FIRST_STEP + STEPS:
            self.probe.max_steps = step - 1

    def start(self) -> None:
        """Starting takes time, so this step gets no marker and does not count."""
        self.first_step = self.step + 1
        self.owner = os.getpid()
        self.waits = []
        profiler = self.torch.profiler.profile()
        self.own_call(profiler.start)
        self.profiler = profiler

    def end_marker(self) -> None:
        marker, self.marker = self.marker, None
        if marker is not None:
            marker.__exit__(None, None, None)

    def stop(self) -> None:
        if self.profiler is not None and self.owner == os.getpid():
            profiler, self.profiler = self.profiler, None
            self.end_marker()
            self.own_call(profiler.stop)

    def export(self) -> None:
        """If the script has ended in the middle of a step, the trace says which was the last."""
        profiler = self.profiler
        profiler.add_metadata_json("runbench_last_step", str(self.step - 1))
        if len(self.waits) > 1:
            in_a_step = (self.waits[-1] - self.waits[0]) // (len(self.waits) - 1)
            profiler.add_metadata_json("runbench_cpu_wait_ns", str(in_a_step))
        self.stop()
        if self.step > self.first_step:
            self.own_call(profiler.export_chrome_trace, self.next_path(".json.gz"))

    def own_call(self, method: Any, *arguments: Any) -> None:
        self.is_in_own_call = True
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # The script may have made warnings errors.
                method(*arguments)
        finally:
            self.is_in_own_call = False

    def next_path(self, suffix: str) -> str:
        self.traces += 1
        os.makedirs(self.probe.directory, exist_ok=True)
        name = f"rank{rank_of_process(self.torch)}.{os.getpid()}.{self.traces}{suffix}"
        return os.path.join(self.probe.directory, name)

    def on_script_start(self, profiler: Any) -> None:
        self.running.add(id(profiler))
        self.stop()

    def on_script_recorded(self, profiler: Any, *_: Any) -> None:
        self.running.discard(id(profiler))
        self.unexported = profiler if self.probe.step > 0 else None

    def on_script_export(self, profiler: Any, path: str, *_: Any) -> None:
        """A recording from before the first step, or one that the cap cut short, shows no step."""
        self.unexported = None
        if self.probe.step > 0 and not (self.probe.is_capped and self.traces > 0):
            shutil.copyfile(path, self.next_path(".json"))

    def on_exit(self) -> None:
        if self.profiler is not None:
            self.export()
        if self.traces == 0 and self.unexported is not None and not self.running:
            with suppress(RuntimeError):  # The recording may be empty.
                self.own_call(self.unexported.export_chrome_trace, self.next_path(".json"))
