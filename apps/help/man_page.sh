#!/usr/bin/env bash
# Usage: man_page.sh PROGRAM FILE
# Writes the man page from the program's own --help, so that the two cannot disagree.
set -euo pipefail
readonly program=$1 file=$2
unset RUNBENCH_PLUGIN_PATH

# part KIND NAME ARGUMENT... prints the program's output, under a line that says what it is.
part() {
  echo "@ $1 $2"
  "$program" "${@:3}"
}

parts() {
  local name action
  part version '' --version
  part overview '' --help
  for name in $("$program" --help | sed -nE '/^Commands:/,/^$/s/^  ([a-z-]+) .*/\1/p'); do
    part command "$name" "$name" --help
    for action in $("$program" "$name" --help |
      sed -nE "s/^(Usage:)? +runbench $name ([a-z|]+)( .*)?$/\2/p" | tr '|' '\n' | uniq); do
      part action "$name $action" "$name" "$action" --help
    done
  done
  part plugins '' plugins
}

text=$(parts)
date=$(date -u -d "@${SOURCE_DATE_EPOCH:-$EPOCHSECONDS}" +%F)
awk -v date="$date" -f "$(dirname "$0")/man_page.awk" <<<"$text" >"$file"
