# shellcheck shell=bash
# How this release made stored.tar.gz. The trainers are stand-ins with made-up figures.

# exits CODE COMMAND...
exits() {
  local code=0
  "${@:2}" || code=$?
  ((code == $1))
}

mkdir bin
printf '#!/bin/sh\nexit 1\n' >bin/nvidia-smi # So that a machine's own GPUs change nothing.
chmod +x bin/nvidia-smi

mkdir project
cat >project/train.sh <<'SH'
if [ "$1" -gt 64 ]; then
  echo 'torch.OutOfMemoryError: CUDA out of memory.'
  exit 1
fi
for step in 1 2 3; do
  echo "step $step tps: $((${SPEED:-$(cat speed)} * $1 + step)) {\"loss\": $((9 - step)).25}"
  if [ -e "$HOME/crash-at-$1" ]; then
    kill -KILL "$(cat "$HOME/pid")"
    exec sleep 60
  fi
done
echo finished
SH
cat >project/suite.yaml <<'YAML'
plugin: command
options:
  command: [sh, train.sh, "{batch}"]
  step_pattern: 'step (\d+)'
  done_pattern: finished
  metrics:
    throughput: {pattern: 'tps: (\S+)', unit: tokens/s, warmup: 1}
    loss: {json: loss, summary: last}
matrix: {batch: [32]}
cwd: .
devices: [0]
gates:
  throughput: 5%
  loss: {margin: exact, every_step: true}
YAML
cat >project/every-key.yaml <<'YAML'
x-shared: &limit 30m
plugin: command
options: {command: [sh, train.sh, "{batch}"], metrics: {throughput: 'tps: (\S+)'}}
arguments: ["--rate={rate}", "{amp}", "{run_dir}", "{result_dir}", "{port}", "{nodes}", "{python}"]
matrix: {batch: [8, 16, 32], rate: [0.10, 0.20, 0.40], amp: {fp32: [], mixed: [--amp]}}
zip: [batch, rate]
exclude: [{batch: 8}]
only: {batch: [8, 16], amp: mixed}
env: {SEED: 1, DEBUG: null}
cwd: .
setup: [[sh, -c, "true"]]
wrap: [nice]
python: python3
repeat: 2
retries: 1
timeout: *limit
stall: 5m
startup: 10m
grace: 2s
prune: batch
executor: slurm
slurm: {partition: gpu, account: team, time: 1h, nodes: 1, gpus: 2, options: [--mem=0], jobs: 5}
ssh_config: ../ssh_config
out: results
baseline: ../baseline.json
history: ../history.db
margin: 3%
gates: {throughput: {margin: 2%, two_sided: true, every_step: false}}
ignore: [rate]
dry_run: true
fail_fast: true
telemetry: false
subset: true
strict: true
pack: false
detach: false
follow: false
reuse: false
YAML
touch ssh_config

git init --quiet --template= --initial-branch=main project
git -C project config user.name runbench
git -C project config user.email runbench@example.org
for version in 1:100 2:100 3:80 4:80; do
  echo "${version#*:}" >project/speed
  git -C project add .
  git -C project commit --quiet --allow-empty --message "Version ${version%:*}"
  git -C project tag "v${version%:*}"
done

suite=project/suite.yaml
exits 3 runbench $suite --out old --matrix batch=32,128 --repeat 2 --env SPEED=100 --setup true
exits 1 runbench $suite --out new --matrix batch=32,128 --baseline old
exits 1 runbench ab $suite --out ab --a env.SPEED=100 --b env.SPEED=80
exits 1 runbench bisect $suite v1 v4 --out bisect
runbench tune $suite --max batch=64..128 --step 64 --out tune

# runbench is killed in the second of three runs.
touch crash-at-16
exits 137 sh -c 'echo $$ >pid; exec "$@"' sh runbench $suite --out killed --matrix batch=8,16,32
until [[ -e $(echo killed/runs/*16/1)/train.exit.json ]]; do sleep 0.1; done
rm crash-at-16 pid

# Two plugins that store settings for their parsers.
mkdir -p titan/torchtitan/models/llama3/train_configs st/shell_scripts st/baseline_results
cat >titan/run_train.sh <<'SH'
#!/bin/sh
echo 'Float8 training active with recipe rowwise'
for step in 1 10 100; do
  echo "step: $step  loss: 7.5  memory: 40.00GiB(50.00%)  tps: 6,150  mfu: 36.00%"
done
echo 'Training completed'
SH
chmod +x titan/run_train.sh
runbench --plugin torchtitan --root titan --recipe rowwise --out torchtitan
cat >st/shell_scripts/small.sh <<'SH'
NPUS_PER_NODE=1
for i in 1 2; do
  echo " iteration $i/ 2 | elapsed time per iteration (ms): 50.0 | lm loss: $((9 - i)).250000E+00 |"
done
SH
echo '{"lm loss": [8.25, 7.25]}' >st/baseline_results/small.json
runbench --plugin mindspeed --root st --no-deterministic --devices 0 --out mindspeed

nights=(01 02 03 04 05 06 07 08 09 10 11 12)
for night in "${nights[@]}"; do
  runbench $suite --out "nights/$night" --env SPEED=$(((10#$night > 8 ? 800 : 1000) + 10#$night % 3))
done

# Nothing of the machine stays. The pages are large, and `report` writes them again.
find . -name report.html -delete
rm -rf {project,bisect/trees/*}/.git/{hooks,logs,info,description}
find . -name '*.json' -exec sed -i -z -E \
  -e 's/"host": \{[^}]*\}/"host": {"name": "node1", "system": "Linux", "cores": 8}/g' \
  -e 's|"PATH": "[^"]*"|"PATH": "/usr/bin:/bin"|g' \
  -e 's|"[^"]*(/lib/runbench/plugins/)|"/usr\1|g' {} +

runbench baseline old -o baseline.json
for night in "${nights[@]}"; do
  runbench history add "nights/$night" --db history.db --time "2026-03-$night" --commit "c$night"
done
rm -r nights
