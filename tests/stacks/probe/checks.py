"""Checks what the in-job probe records, with whichever PyTorch this Python has.

Usage: checks.py [UNITTEST_FLAG...]. It needs no build of runbench, since it takes the hook from the
source tree. Each loop runs in a forked process, so that PyTorch is imported only once.
"""

import contextlib
import functools
import gc
import json
import math
import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
import weakref
from pathlib import Path
from types import SimpleNamespace

SOURCES = Path(__file__).resolve().parents[3] / "core/src"


def run_again_with_the_hook():
    with tempfile.TemporaryDirectory() as scratch:
        hook = shutil.copytree(SOURCES / "launch/probe/python", Path(scratch, "hook"))
        (hook / "__init__.py").rename(hook / "runbench_hook.py")
        shutil.copy(SOURCES / "system/sitecustomize.py", hook)
        env = {**os.environ, "PYTHONPATH": str(hook), "RUNBENCH_PROBE_DIRECTORY": scratch}
        return subprocess.call([sys.executable, *sys.argv], env=env)


if "RUNBENCH_PROBE_DIRECTORY" not in os.environ:
    sys.exit(run_again_with_the_hook())

import loops  # noqa: E402
import torch  # noqa: E402
import torch._dynamo  # noqa: E402

ALL_STEPS = list(range(1, loops.STEPS + 1))
COMPILER_KEEPS_HOOKS = torch.__version__ >= "2.2"
HAS_CPU_SCALER = hasattr(torch.amp, "GradScaler")

# For each loop: the samples of a step, or None where the probe cannot know them.
SHAPES = {
    loops.plain: loops.BATCH,
    loops.without_a_loader: None,
    loops.loader_workers: loops.BATCH,
    loops.batches_of_another_type: loops.BATCH,
    loops.prefetching_thread: None,
    loops.loader_inside_a_dataset: loops.BATCH,
    loops.two_optimizers: loops.BATCH,
    loops.one_optimizer_called_twice: loops.BATCH,
    loops.subclass_that_calls_its_parent: loops.BATCH,
    loops.new_optimizer_for_each_step: None,
    loops.accumulation: 3 * loops.BATCH,
    loops.gan: loops.BATCH,
    loops.lbfgs: loops.BATCH,
    loops.lbfgs_without_a_loader: None,
    loops.reentrant_checkpointing: loops.BATCH,
    loops.slow_loader: loops.BATCH,
}
if HAS_CPU_SCALER:
    SHAPES[loops.loss_scaling] = loops.BATCH
if hasattr(torch.Tensor, "register_post_accumulate_grad_hook"):
    SHAPES[loops.optimizers_inside_backward] = loops.BATCH
COMPILED_PARTS = ("model", "optimizer", "step", "fetch")


class Run:
    """Runs a loop in a process of its own, with these settings of the probe."""

    def __init__(self, loop, **settings):
        with tempfile.TemporaryDirectory() as scratch:
            directory, answer = Path(scratch, "records"), Path(scratch, "answer")
            variables = {f"RUNBENCH_PROBE_{name}": str(value) for name, value in settings.items()}
            before = dict(os.environ)
            os.environ.update({"RUNBENCH_PROBE_DIRECTORY": str(directory), **variables})

            def main():
                torch.manual_seed(0)
                answer.write_text(json.dumps(loop()))

            process = multiprocessing.get_context("fork").Process(target=main)
            process.start()
            process.join()
            os.environ.clear()
            os.environ.update(before)
            self.code = process.exitcode
            self.answer = json.loads(answer.read_text()) if answer.exists() else None
            files = {file.name: file.read_text() for file in directory.glob("*")}
        self.is_capped = files.pop("capped", None) is not None
        self.off = files.pop("off", None)
        self.records = [json.loads(line) for text in files.values() for line in text.splitlines()]

    def column(self, key):
        return [record[key] for record in self.records if key in record]


def answers_of_all_loops():
    answers = {loop.__name__: Run(loop).answer for loop in SHAPES}
    for part in COMPILED_PARTS:
        answers[part] = Run(functools.partial(loops.compiled, part)).answer
    return answers


@functools.lru_cache(maxsize=None)
def answers_without_the_probe():
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return json.loads(subprocess.check_output([sys.executable, __file__, "--answers"], env=env))


class Steps(unittest.TestCase):
    def test_every_shape_of_loop_is_counted_and_left_as_it_is(self):
        for loop, samples in SHAPES.items():
            with self.subTest(loop.__name__):
                run, with_losses = Run(loop), Run(loop, LOSS=1)
                self.assertEqual((run.code, run.off), (0, None))
                self.assertEqual(run.column("step"), ALL_STEPS)
                self.assertEqual(len(run.column("time")), loops.STEPS - 1)
                self.assertEqual(set(run.column("samples")[1:]), {samples} - {None})
                self.assertEqual(run.column("pause") + run.column("diverged"), [])
                self.assertEqual(run.column("no_update"), [])
                self.assertEqual(run.column("loss"), [])
                self.assertEqual(run.answer, answers_without_the_probe()[loop.__name__])
                self.assertEqual(with_losses.answer, run.answer)
                self.assertEqual(with_losses.column("loss"), run.answer)

    def test_the_compiler_does_not_see_the_probe(self):
        for part in COMPILED_PARTS:
            for settings in ({}, {"LOSS": 1}):
                with self.subTest(part, **settings):
                    run = Run(functools.partial(loops.compiled, part), **settings)
                    expected = answers_without_the_probe()[part]
                    self.assertGreater(len(run.answer["graphs"]), 0)
                    self.assertEqual(run.answer["graphs"], expected["graphs"])
                    self.assertEqual(run.answer["losses"], expected["losses"])
                    self.assertLessEqual(run.answer["breaks"], expected["breaks"])
                    self.assertEqual(run.column("no_update"), [])
                    if COMPILER_KEEPS_HOOKS:
                        self.assertEqual(run.column("step"), ALL_STEPS)
                    else:
                        self.assertEqual(run.column("no_optimizer"), [True])

    def test_a_step_that_raises_does_not_end_the_counting(self):
        self.assertEqual(Run(loops.step_that_raises).column("step"), ALL_STEPS)

    def test_the_wait_for_data_is_part_of_the_step(self):
        for record in Run(loops.slow_loader).records[2 : loops.STEPS + 1]:
            self.assertTrue(20 <= record["wait"] <= record["time"], record)

    def test_steps_after_an_evaluation_or_a_checkpoint_are_marked(self):
        records = Run(loops.with_pauses).records
        self.assertEqual(
            {r["step"]: r["pause"] for r in records if "pause" in r}, {4: 1, 7: 2, 10: 4}
        )

    def test_only_an_evaluation_after_the_last_step_is_timed_as_final(self):
        def after_training(*actions):
            return lambda: [loops.plain(), *(action() and None for action in actions)]

        def wait():
            time.sleep(0.2)

        evaluate, read = loops.network().eval, lambda: list(loops.loader(2))
        for sign in (evaluate, read):
            (milliseconds,) = Run(after_training(sign, wait)).column("final_evaluation")
            self.assertGreaterEqual(milliseconds, 200)
        for run in (
            Run(after_training(wait)),
            Run(loops.with_pauses),
            Run(lambda: loops.plain(lambda step: evaluate()), MAX_STEPS=5),
        ):
            self.assertEqual((run.code, run.column("final_evaluation")), (0, []))

    def test_no_tensor_is_read_during_the_steps(self):
        def operators_during_steps():
            from torch.utils._python_dispatch import TorchDispatchMode

            class Recorder(TorchDispatchMode):
                def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
                    seen.append(str(operator))
                    return operator(*args, **(kwargs or {}))

            seen, model = [], loops.network()
            optimizer = loops.sgd(model)
            with Recorder():
                loops.train(model, [optimizer], loops.loader())
            return seen

        off = Run(operators_during_steps, DIRECTORY=os.devnull)
        self.assertEqual(Run(operators_during_steps).answer, off.answer)
        self.assertNotEqual(Run(operators_during_steps, LOSS=1).answer, off.answer)

    def test_wrapped_functions_can_still_be_pickled_and_scripted(self):
        for function in (torch.save, torch.Tensor.backward, torch.cuda.reset_peak_memory_stats):
            self.assertIs(pickle.loads(pickle.dumps(function)), function)
        if hasattr(torch.jit, "script"):
            self.assertFalse(torch.jit.script(loops.network()).eval().training)

    def test_only_a_normal_end_is_recorded_as_one(self):
        endings = {
            "return": (lambda: None, [True]),
            "os._exit(0)": (lambda: os._exit(0), [True]),
            "exception": (lambda: sys.exit(1), []),
            "signal": (lambda: os.kill(os.getpid(), signal.SIGKILL), []),
        }
        for name, (end, records) in endings.items():
            with self.subTest(name):
                self.assertEqual(Run(lambda end=end: (loops.plain(), end())).column("end"), records)

    def test_a_model_is_not_kept_alive(self):
        def is_freed():
            model = loops.network()
            weight = weakref.ref(model[0].weight)
            loops.train(model, [loops.sgd(model)], loops.loader())
            del model
            gc.collect()
            return weight() is None

        self.assertTrue(Run(is_freed).answer)

    def test_a_loop_without_an_optimizer_is_reported(self):
        run = Run(lambda: loops.train(loops.network(), [], loops.loader()))
        self.assertEqual((run.column("step"), run.column("no_optimizer")), ([], [True]))
        self.assertEqual(run.column("no_update"), [])

    def test_a_loop_that_updates_nothing_is_reported(self):
        def train(is_stepped):
            optimizer = loops.sgd(loops.network())
            return loops.train(loops.network(), [optimizer] if is_stepped else [], loops.loader())

        self.assertEqual(Run(lambda: train(True)).column("no_update"), ["no_gradient"])
        self.assertEqual(Run(lambda: train(True), MAX_STEPS=3).column("no_update"), ["no_gradient"])
        self.assertEqual(Run(lambda: train(False)).column("no_update"), ["no_step"])

    def test_a_fault_turns_the_probe_off_and_the_job_goes_on(self):
        def break_the_probe(step):
            if step == 5:
                sys.modules["_runbench_hook_0.probe"].batch_size = None

        run = Run(lambda: loops.plain(break_the_probe))
        self.assertIn("TypeError", run.off)
        self.assertEqual(run.answer, answers_without_the_probe()["plain"])


class SlowDevice:
    """A stand-in for `torch.cuda`. Its steps take 50 ms, and it is three steps behind the host."""

    def __init__(self, captures_from=math.inf):
        self.captures_from = captures_from
        self.queued = self.waited_until = 0

    def Event(self, enable_timing):
        event = SimpleNamespace(
            record=lambda stream: setattr(event, "step", self.queued + 1),
            query=lambda: event.step <= max(self.queued - 3, self.waited_until),
            synchronize=lambda: setattr(self, "waited_until", event.step),
            elapsed_time=lambda later: 50.0 * (later.step - event.step),
        )
        return event

    def train(self, optimizers=1):
        sys.modules["_runbench_hook_0.device_clock"].ACCELERATORS = ("cpu",)
        torch.cpu.Event, torch.cpu.current_stream = self.Event, lambda device: None
        sys.modules["_runbench_hook_0.probe"].is_capturing = lambda torch: (
            self.queued >= self.captures_from
        )

        def after_step(step):
            assert self.waited_until == 0, "the probe waited for the device"
            self.queued = step

        model = loops.network()
        loops.train(
            model, [loops.sgd(model) for _ in range(optimizers)], loops.loader(), after_step
        )


class Device(unittest.TestCase):
    def test_every_step_gets_its_time_without_a_wait(self):
        for optimizers in (1, 2):
            run = Run(functools.partial(SlowDevice().train, optimizers))
            self.assertEqual((run.code, run.off), (0, None))
            self.assertEqual(run.column("time_of_step"), ALL_STEPS[1:])
            self.assertEqual(set(run.column("device_time")), {50})

    def test_the_last_steps_before_the_cap_get_their_times(self):
        self.assertEqual(Run(SlowDevice().train, MAX_STEPS=5).column("time_of_step"), [2, 3, 4, 5])

    def test_the_steps_before_a_graph_is_recorded_give_no_figures(self):
        run = Run(SlowDevice(captures_from=3).train)
        self.assertEqual(run.code, 0)
        self.assertIn("CUDA graph", run.off)


class Cap(unittest.TestCase):
    def test_every_shape_of_loop_ends_after_that_many_steps(self):
        for loop in SHAPES:
            with self.subTest(loop.__name__):
                run = Run(loop, MAX_STEPS=5, LOSS=1)
                self.assertEqual((run.code, run.is_capped, run.answer), (0, True, None))
                self.assertEqual(run.column("step"), ALL_STEPS[:5])
                self.assertEqual(run.column("loss"), answers_without_the_probe()[loop.__name__][:5])

    def test_a_script_that_swallows_the_exit_ends_all_the_same(self):
        def stubborn():
            while True:
                with contextlib.suppress(BaseException):
                    loops.plain()

        run = Run(stubborn, MAX_STEPS=5)
        self.assertEqual((run.code, run.is_capped, run.column("step")), (0, True, ALL_STEPS[:5]))

    def test_a_short_job_ends_by_itself(self):
        run = Run(loops.plain, MAX_STEPS=loops.STEPS)
        self.assertEqual((run.is_capped, len(run.answer)), (False, loops.STEPS))


def train_and_then(change, keeps_optimizer):
    """Calls `change(model)` after the last step."""
    model = loops.network()
    model.unused = torch.nn.Parameter(torch.full((2,), math.nan))
    optimizer = loops.sgd(model)
    loops.train(model, [optimizer], loops.loader())
    with torch.no_grad():
        change(model)
    if keeps_optimizer:
        loops.kept = optimizer


def sharded(factor):
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    torch.distributed.init_process_group(
        "gloo", store=torch.distributed.HashStore(), rank=0, world_size=1
    )
    model = fully_shard(loops.network(), mesh=init_device_mesh("cpu", (1,)))
    loops.kept = loops.sgd(model)
    loops.train(model, [loops.kept], torch.randn(3, 1, loops.BATCH, 3) * factor)
    torch.distributed.destroy_process_group()


class Divergence(unittest.TestCase):
    def expect(self, causes, loop, **settings):
        run = Run(loop, **settings)
        self.assertEqual((run.code, run.off, run.column("diverged")), (0, None, causes))

    def test_only_nan_in_a_trained_parameter_counts(self):
        changes = {
            "NaN": (["parameters"], lambda model: model[3].weight[0, 2].fill_(math.nan)),
            "NaN only where no gradient goes": ([], lambda model: None),
            "a mask": ([], lambda model: model[0].bias[1].fill_(-math.inf)),
            "freed storage": ([], lambda model: model[0].weight.untyped_storage().resize_(0)),
            "an empty shard": ([], lambda model: model[0].weight.set_()),
        }
        for name, (causes, change) in changes.items():
            for keeps_optimizer in (False, True):
                with self.subTest(name, keeps_optimizer=keeps_optimizer):
                    self.expect(causes, functools.partial(train_and_then, change, keeps_optimizer))

    def test_a_model_on_the_meta_device_passes(self):
        def on_meta():
            model = torch.nn.Linear(3, 1, device="meta")
            loops.kept = loops.sgd(model)
            for _ in range(3):
                model(torch.empty(2, 3, device="meta")).sum().backward()
                loops.kept.step()

        self.expect([], on_meta, LOSS=1)

    def test_it_is_found_at_the_cap(self):
        model = loops.network()
        batches = torch.full((loops.STEPS, 1, loops.BATCH, 3), math.nan)
        self.expect(
            ["parameters"], lambda: loops.train(model, [loops.sgd(model)], batches), MAX_STEPS=3
        )

    @unittest.skipUnless(torch.__version__ >= "2.6", "FSDP runs on the CPU from 2.6 on")
    def test_shards_are_checked_without_their_process_group(self):
        self.expect([], lambda: sharded(1))
        self.expect(["parameters"], lambda: sharded(math.nan))

    @unittest.skipUnless(HAS_CPU_SCALER, "the GradScaler needs a GPU")
    def test_a_scaler_that_skips_every_step_counts(self):
        self.expect(["loss_scale"], lambda: loops.loss_scaling(2.0**16, math.nan, steps=40))


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    if sys.argv[1:] == ["--answers"]:
        print(json.dumps(answers_of_all_loops()))
    else:
        unittest.main()
