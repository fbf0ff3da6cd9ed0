"""Tries the portable tarball on a real NVIDIA GPU.

Usage: gpu_test.py TARBALL [UNITTEST_FLAG...], with a Python that has PyTorch. The tests need no
checkout: only this file, the trainers beside it, and the tarball.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TRAINER = [sys.executable, str(Path(__file__).resolve().with_name("trainer.py"))]
PROBED_TRAINER = str(Path(__file__).resolve().with_name("probed_trainer.py"))
JOB = ["--plugin", "command", "--gpus", "1", "--metric", r"throughput=steps/s: (\S+)"]


def ask_driver(field):
    query = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader,nounits"]
    return subprocess.check_output(query, text=True).splitlines()[0].strip()


def ask_torch(expression):
    program = f"import torch; print({expression})"
    return json.loads(subprocess.check_output([sys.executable, "-c", program]))


class OnAGpu(unittest.TestCase):
    tarball = None

    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory()
        cls.addClassCleanup(directory.cleanup)
        cls.directory = Path(directory.name)
        subprocess.check_call(
            ["tar", "-xf", cls.tarball, "--strip-components=1"], cwd=cls.directory
        )
        cls.free_gib = int(ask_torch("torch.cuda.mem_get_info()[0] / 2**30"))

    def runbench(self, command, *arguments, exit_code=0):
        argv = [self.directory / "bin/runbench", command, "--format", "json", *arguments]
        finished = subprocess.run(argv, cwd=self.directory, capture_output=True, text=True)
        self.assertEqual(finished.returncode, exit_code, finished.stdout + finished.stderr)
        return json.loads(finished.stdout)

    def test_doctor_names_the_gpu(self):
        findings = self.runbench("doctor")["findings"]
        devices = " ".join(each["message"] for each in findings if each["topic"] == "devices")
        self.assertIn(ask_driver("name"), devices)

    def test_a_job_sees_one_gpu_and_the_results_name_it(self):
        results = self.runbench("run", *JOB, "--", *TRAINER, "--expect-gpus=1")
        self.assertIn(ask_driver("name"), json.dumps(results["provenance"]["accelerators"]))

    def test_telemetry_measures_the_job(self):
        results = self.runbench("run", *JOB, "--", *TRAINER, "--gib=2", "--seconds=6")
        figure = {name: each["value"] for name, each in results["cases"][0]["metrics"].items()}
        self.assertGreater(figure["utilisation"], 50)
        if "N/A" not in ask_driver("memory.used"):
            # The CUDA context and the matrices take up to 2 GiB more.
            self.assertTrue(2 <= figure["sampled_memory_growth"] <= 4, figure)
        if "N/A" not in ask_driver("power.draw"):
            self.assertGreater(figure["power"], 1)
            self.assertGreater(figure["energy"], figure["power"])

    def test_a_job_that_needs_too_much_memory_fails_as_out_of_memory(self):
        job = [*JOB, "--", *TRAINER, f"--gib={2 * self.free_gib}"]
        (run,) = self.runbench("run", *job, exit_code=3)["cases"][0]["runs"]
        self.assertEqual(run["failure"]["kind"], "oom")

    def causes_of(self, variant, exit_code):
        """Profiles an unmodified script against itself with one setting changed."""
        script = [sys.executable, str(Path(__file__).resolve().with_name("slowed.py"))]
        sides = ["--a", "env.SLOWED=nothing", "--b", f"env.SLOWED={variant}"]
        flags = ["--profile", "--out", variant, "--margin", "50%", "--margin", "peak_memory=off"]
        self.runbench("ab", *sides, *flags, "--", *script, "cuda", exit_code=exit_code)
        return self.runbench("why", variant)["causes"]

    def test_a_profile_blames_a_slowed_loader(self):
        self.assertEqual(self.causes_of("loader", 1)[0]["category"], "data")

    def test_a_profile_blames_added_matrix_products(self):
        cause = self.causes_of("products", 1)[0]
        self.assertEqual(cause["category"], "compute")
        self.assertEqual(cause["items"][0]["launched_by"], "aten::bmm")

    def test_identical_variants_get_no_cause(self):
        self.assertEqual(self.causes_of("nothing", 0), [])

    def test_tune_finds_the_most_that_fits(self):
        step = max(1, self.free_gib // 8)
        search = ["--max", f"gib={step}..{16 * step}", "--step", str(step)]
        (case,) = self.runbench("tune", *JOB, *search, "--", *TRAINER, "--gib={gib}")["cases"]
        self.assertEqual(case["limit"], "memory")
        self.assertTrue(self.free_gib - step - 2 <= case["largest"] <= self.free_gib, case)

    def probed(self, flags, *arguments, launcher=(), exit_code=0):
        """Returns the run's result, its figures, and what the trainer itself found."""
        answer = self.directory / "answer.json"
        answer.unlink(missing_ok=True)
        job = ["--gpus", "1", *flags, "--", sys.executable, *launcher, PROBED_TRAINER, *arguments]
        (run,) = self.runbench("run", *job, exit_code=exit_code)["cases"][0]["runs"]
        figure = {name: each["value"] for name, each in run["metrics"].items()}
        return run, figure, json.loads(answer.read_text()) if answer.exists() else None

    def test_the_probe_times_the_device_without_waiting_for_it(self):
        for arguments in (["--forbid-sync"], []):
            with self.subTest(arguments):
                run, figure, answer = self.probed([], *arguments)
                self.assertNotIn("probe", run["facts"], run["warnings"])
                self.assertEqual(run["steps"], 300)
                for name in ("step_time", "sustained_step_time"):
                    self.assertAlmostEqual(figure[name] / answer["step_time"], 1, delta=0.1)
                self.assertTrue(2 <= figure["peak_memory"] <= 3, figure)

    def test_the_probe_changes_no_loss_and_no_graph(self):
        for argument in ("--workers=1", "--fp16", "--compile=default", "--compile=reduce-overhead"):
            with self.subTest(argument):
                if "--compile" in argument and not shutil.which("gcc"):
                    self.skipTest("Triton needs a C compiler")
                _, _, without = self.probed(["--no-probe"], argument)
                run, figure, answer = self.probed(["--probe-loss"], argument)
                self.assertEqual(run["steps"], 300)
                self.assertEqual(answer["losses"], without["losses"])
                self.assertEqual(figure["loss"], answer["losses"][-1])
                self.assertEqual(answer["graphs"], without["graphs"])
                self.assertLessEqual(answer["breaks"], without["breaks"])

    def test_the_probe_caps_a_job_that_uses_nccl(self):
        torchrun = [
            "-m",
            "torch.distributed.run",
            "--master-addr=127.0.0.1",
            "--master-port={port}",
        ]
        run, _, answer = self.probed(["--max-steps", "50"], launcher=torchrun)
        self.assertEqual((run["status"], run["steps"], answer), ("ok", 50, None))

    def test_the_probe_finds_a_nan_that_no_log_shows(self):
        for arguments in (["--nan"], ["--nan", "--fp16"]):
            with self.subTest(arguments):
                run, _, _ = self.probed([], *arguments, exit_code=3)
                self.assertEqual(run["failure"]["kind"], "diverged")


if __name__ == "__main__":
    OnAGpu.tarball = Path(sys.argv.pop(1)).resolve()
    unittest.main(verbosity=2)
