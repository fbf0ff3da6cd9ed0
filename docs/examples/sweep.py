"""Sweeps the demo trainer from Python, and shows its mean speed at each batch size."""

import sysconfig

import runbench

trainer = sysconfig.get_path("scripts") + "/runbench-demo-trainer"
results = runbench.run(
    plugin="command",
    metric={"throughput": r"(\S+) samples/s"},
    matrix={"batch": [16, 64]},
    repeat=3,
    command=[trainer, "--batch={batch}"],
)
runs = results.runs().query("status == 'ok'")
print(runs.groupby("batch")["throughput"].mean())
