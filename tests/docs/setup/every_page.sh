# shellcheck shell=bash
# What the reader of any page is taken to have.
mkdir "$HOME/bin"
cp "$SOURCE/docs/examples/train.py" .
cat >suite.yaml <<'YAML'
plugin: command
options:
  command: [python, train.py, "--batch={batch}"]
  metrics:
    throughput: {pattern: 'tps: (\S+)', unit: tokens/s}
    loss: {pattern: 'loss: (\S+)', summary: last}
    peak_memory: {pattern: 'memory: (\S+)', unit: GiB, summary: max}
matrix:
  batch: [512, 1024]
YAML

# The example suites, with the demo trainer where they look for it.
mkdir docs build
cp -r "$SOURCE/docs/examples" docs
ln -s "$(dirname "$(command -v runbench)")" build/bin
