# The end of `./dev demo`: `runbench ab demo-ab.yaml --a load=1 --b load=10` finds a slow loader.
plugin: command
cwd: ../../build/bin
options:
  command: [./runbench-demo-trainer, "--load-time={load}", --width=64, --steps=20]
  metrics:
    step_time: {pattern: 'samples/s +(\S+) ms', unit: ms}
    data_wait: {pattern: 'data (\S+) ms', unit: ms, summary: mean}
    loss: {pattern: 'loss (\S+)'}
matrix:
  load: [1]
timeout: 1m
gates: {data_wait: off, peak_host_memory: off}
