# What this release's users run. docs/compatibility.md explains the keys.

# Stored results open whole.
report: {run: runbench report old --format json, exit: 3}
report_moved:
  run: |
    set -o pipefail
    mv old elsewhere
    runbench report elsewhere --format json | sed 's|/elsewhere"|/old"|'
  exit: 3
  same_as: report
report_results_file: {run: runbench report old/results.json --format json, exit: 3, same_as: report}
parse: {run: runbench parse old --format json, exit: 3, same_as: report}
resume_finished: {run: runbench resume old --format json, exit: 3, same_as: report}
report_with_verdict: {run: runbench report new --format json, exit: 1, varies: [provenance]}
report_csv: {run: runbench report old --format csv, exit: 3, prints: csv}
report_series: {run: runbench report new --format series, exit: 1, prints: csv}
report_github: {run: runbench report old --format github-bigger, exit: 3, varies: [extra]}
report_pages:
  run: |
    runbench report ab -o a.html --report markdown=a.md --report junit=a.xml >/dev/null || test $? = 1
    grep -l batch=32 a.html a.md a.xml
  prints: lines
compare: {run: runbench compare old new --format json, exit: 1}
compare_csv: {run: runbench compare old new --format csv, exit: 1, prints: csv}
resume_killed:
  run: runbench resume killed --format json
  varies: [wall_time, cpu_time, peak_host_memory, provenance]
resume_keeps_finished_runs:
  run: runbench resume killed >/dev/null; cd killed/runs; ls -d */*
  prints: lines
resume_ab: {run: runbench resume ab --format json, exit: 1}
resume_bisect: {run: runbench resume bisect --format json, exit: 1}
reuse_tuning:
  run: runbench tune project/suite.yaml --max batch=64..128 --step 64 --out tune --reuse --format json
stored_suite: {run: runbench plan old/suite.json --format json}
torchtitan: {run: runbench parse torchtitan --format json, varies: [provenance]}
mindspeed: {run: runbench parse mindspeed --format json, varies: [provenance]}

newer_formats_are_refused:
  run: |
    sed -i 's/"format": 1/"format": 1000/' old/sweep.json baseline.json
    for stored in old baseline.json; do runbench report $stored 2>/dev/null || echo $?; done
  prints: lines

# A baseline.
baseline: {run: runbench baseline old, varies: [provenance]}
baseline_opens: {run: runbench report baseline.json --format json, exit: 3}
baseline_judges: {run: runbench compare baseline.json new --format json, exit: 1}

# A history.
history: {run: runbench history show --db history.db --format json, varies: [levels]}
history_grows:
  run: |
    runbench history add new --db history.db --time 2026-03-13 --commit c13
    runbench history show --db history.db --last 2 --format json
  varies: [levels]
history_gives_noise:
  run: runbench compare old new --history history.db --only batch=32 --format json
  exit: 1
  varies: [interval]

# Flags, suite keys and the bundled plugins' options.
flags:
  run: |
    for verb in run plan resume parse compare baseline report ab bisect tune doctor plugins \
      'plugins new' 'plugins check' 'history add' 'history show'; do
      echo "# $verb"
      runbench $verb --help
    done
  prints: help
suite_keys: {run: runbench plan project/every-key.yaml --format json, varies: [batch_script]}
plugins:
  run: RUNBENCH_PLUGIN_PATH= runbench plugins --format json
  varies: [file, summary]
  grows: [plugins, options, choices, metrics, ratios, formats]
doctor:
  run: runbench doctor project/suite.yaml --format json
  varies: [level, topic]
  grows: [findings]

# Code.
program: {run: program, prints: lines}
sdk_plugin:
  run: runbench --plugin sdk --size 2,4 --out made --format json
  varies: [wall_time, cpu_time, peak_host_memory, provenance]
sdk_plugin_formats:
  run: |
    runbench --plugin sdk --size 2 --out made -o /dev/null
    cat made/rates.txt
    runbench compare --plugin sdk made/rates.txt made --format rates
    runbench parse made/runs/*/1/train.log --format rates
  prints: lines
table_plugin:
  run: runbench --plugin table --size 3 --out made --format json
  varies: [wall_time, cpu_time, peak_host_memory, provenance]
table_plugin_detects_and_reports:
  run: printf 'rate 7\nend\n' | runbench parse - --format table-status
  prints: lines
plugins_keep_the_contract:
  run: for name in sdk table; do runbench plugins check $name >&2; done
  prints: lines
