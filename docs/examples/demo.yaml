# What `./dev demo` runs: the demo trainer at three batch sizes, two widths and two thread counts.
plugin: command
cwd: ../../build/bin
options:
  command: [./runbench-demo-trainer, "--batch={batch}", "--threads={threads}", "{model}", --steps=60, --lr=0.2]
  warmup: 10
  metrics:
    throughput: {pattern: '(\S+) samples/s', unit: samples/s}
    loss: {pattern: 'loss (\S+)', summary: last}
matrix:
  model: {narrow: [--width=64], wide: [--width=192]}
  batch: [16, 64, 256]
  threads: [1, 2]
repeat: 3
timeout: 1m
