import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

import runbench

METRIC = {"throughput": r"tps: (\S+)"}


def sweep(out, speed="{batch}", **flags):
    flags.setdefault("matrix", {"batch": [8, 16]})
    flags.setdefault("metric", METRIC)
    job = ["sh", "-c", 'for i in 1 2 3; do echo tps: $0; done; [ "$0" != 13 ]', speed]
    return runbench.run(plugin="command", warmup=0, out=out, command=job, **flags)


class Package(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(directory.name)

    def commit(self):
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
        subprocess.check_call([*git, "init", "--quiet"])
        subprocess.check_call([*git, "commit", "--quiet", "--allow-empty", "--message=change"])
        return subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()

    def test_runs_has_a_row_for_each_run(self):
        results = sweep("out", repeat=2)
        self.assertTrue(results.ok)
        self.assertEqual(
            results.runs()[["batch", "run", "status", "throughput"]].values.tolist(),
            [[8, 1, "ok", 8], [8, 2, "ok", 8], [16, 1, "ok", 16], [16, 2, "ok", 16]],
        )

    def test_tables_span_directories_and_name_the_commit_and_time(self):
        commits = []
        for out in ("monday", "tuesday"):
            commits.append(self.commit())
            sweep(out)
        results = runbench.load("monday", Path("tuesday"))
        os.chdir("/")
        for table, rows in ((results.runs(), 4), (results.series(), 12)):
            self.assertEqual(len(table), rows)
            self.assertEqual(table["commit"].unique().tolist(), commits)
            self.assertEqual(table["directory"].nunique(), 2)
            self.assertTrue(table["time"].notna().all())
            self.assertEqual(str(table["time"].dt.tz), "UTC")

    def test_parameters_keep_their_text_and_their_own_columns(self):
        values = ["-O2", "NA", "=1+1", "'quoted", "größe"]
        results = sweep("out", speed="5", matrix={"time": values}, env={"A": "{time}"})
        self.assertEqual(results.runs()["param.time"].tolist(), values)
        self.assertEqual(results.series()["param.time"].unique().tolist(), values)

    def test_any_collection_gives_values_or_paths(self):
        import numpy

        for out, batches in {"a": numpy.array([8, 16]), "b": (2**n for n in (3, 4))}.items():
            self.assertEqual(
                sweep(out, matrix={"batch": batches}).runs()["batch"].tolist(), [8, 16]
            )
        self.assertEqual(len(runbench.load(Path().glob("[ab]")).runs()), 4)

    def test_versions_that_are_the_same_number_stay_apart(self):
        for version in ("2.1", "2.10"):
            sweep(version, speed="{torch}", matrix={"torch": [version]})
        self.assertEqual(runbench.load("2.1", "2.10").runs()["torch"].tolist(), ["2.1", "2.10"])

    def test_a_metric_shares_no_column_with_a_parameter_or_the_time(self):
        sweep("swept", speed="{lr}", matrix={"lr": [3]})
        sweep("logged", matrix={"batch": [5]}, metric=dict.fromkeys(["lr", "time"], r"tps: (\S+)"))
        runs = runbench.load("swept", "logged").runs()[["param.lr", "lr", "metric.time"]]
        self.assertEqual(runs.fillna(0).values.tolist(), [[3, 0, 0], [0, 5, 5]])

    def test_a_sweep_without_samples_leaves_the_others_numeric(self):
        sweep("good")
        sweep("silent", metric={"throughput": "absent (.)"})
        self.assertEqual(runbench.load("silent", "good").series()["step"].dtype.kind, "i")
        self.assertEqual(len(runbench.load("silent").series()), 0)

    def test_results_never_show_the_sweep_that_replaced_them(self):
        first = sweep("out", matrix={"batch": [8]}, speed="{batch}0")
        time.sleep(1)  # The start of a sweep is recorded in whole seconds.
        second = sweep("out", matrix={"batch": [8]})
        self.assertEqual(first.runs()["throughput"].tolist(), [80])
        for use in (first.series, lambda: runbench.compare(first, second)):
            self.assertRaisesRegex(runbench.Error, "another sweep has replaced", use)

    def test_a_failed_run_is_a_result(self):
        results = sweep("out", matrix={"batch": [8, 13]})
        self.assertFalse(results.ok)
        self.assertEqual(results.runs()["status"].tolist(), ["ok", "failed"])

    def test_compare_gives_the_verdict(self):
        base, new = sweep("base"), sweep("new", speed="8", env={"A": "{batch}"})
        self.assertTrue(runbench.compare(base, "base").ok)
        comparison = runbench.compare(base, new)
        self.assertEqual(comparison.exit_code, 1)
        speeds = comparison.metrics().query("metric == 'throughput'")
        self.assertEqual(speeds.set_index("id")["verdict"]["batch=16"], "worse")
        self.assertTrue(runbench.compare(base, new, margin="60%").ok)

    def test_a_history_judges_and_records_a_sweep(self):
        self.assertTrue(sweep("first", history="nightly.db").ok)
        slower = sweep("second", speed="8", env={"A": "{batch}"}, history="nightly.db")
        self.assertFalse(slower.ok)
        comparison = runbench.compare(slower, history="nightly.db")
        self.assertFalse(comparison.ok)
        os.remove("nightly.db")
        self.assertIn("worse", comparison.metrics()["verdict"].tolist())

    def test_parse_reads_logs(self):
        Path("job.log").write_text("tps: 5\ntps: 7\ndone\n")
        results = runbench.parse("job.log", plugin="command", metric=METRIC, done_pattern="done")
        self.assertTrue(results.ok)
        self.assertEqual(results.series()["value"].tolist(), [5, 7])

    def test_an_error_has_the_programs_message(self):
        with self.assertRaisesRegex(runbench.Error, "absent"):
            runbench.load("absent")
        with self.assertRaisesRegex(runbench.Error, "^unknown flag '--repaet.*did you mean|hint"):
            sweep("out", repaet=2)
        with self.assertRaisesRegex(runbench.Error, "comma"):
            sweep("out", matrix={"batch": ["1,2"]})

    def test_only_tables_need_pandas(self):
        with mock.patch.dict(sys.modules, pandas=None):
            results = sweep("out")
            self.assertEqual(len(results.documents[0]["cases"]), 2)
            with self.assertRaisesRegex(runbench.Error, "pip install pandas"):
                results.runs()


if __name__ == "__main__":
    unittest.main(buffer=True)
