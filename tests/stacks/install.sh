#!/usr/bin/env bash
# Usage: install.sh [NAME...]
#
# Installs the named Python environments, or all of them. One is kept until its lists change.
#
# environments/NAME.txt holds pip's requirements. A line "# extends: OTHER" in it shares OTHER's
# packages, which saves another copy of PyTorch. Where micromamba is on PATH, a NAME.conda beside
# it is installed from conda-forge instead.
set -euo pipefail

LISTS=$(dirname "${BASH_SOURCE[0]}")/environments
readonly LISTS STACKS=${RUNBENCH_STACKS:-${XDG_CACHE_HOME:-$HOME/.cache}/runbench/stacks}

# pins FILE: its lines, less comments and blanks.
pins() {
  sed -E '/^[[:space:]]*(#|$)/d' "$1"
}

site_packages() {
  "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
}

# create_venv DIRECTORY LIST [BASE]
create_venv() {
  local directory=$1 list=$2 base=${3:-} python=/usr/bin/python3
  [[ -z $base ]] || python=$STACKS/$base/bin/python
  "$python" -m venv "$directory"
  [[ -z $base ]] || site_packages "$STACKS/$base" >"$(site_packages "$directory")/base.pth"
  "$directory/bin/pip" install --quiet --disable-pip-version-check --no-compile -r "$list"
}

install_environment() {
  local name=$1 directory=$STACKS/$1 list=$LISTS/$1.txt base wanted
  if [[ ! -f $list ]]; then
    echo "stacks: there is no environment '$name'; each has a list in $LISTS" >&2
    exit 2
  fi
  base=$(sed -n 's/^# extends: *//p' "$list")
  [[ -z $base ]] || install_environment "$base"
  if [[ -f $LISTS/$name.conda ]] && command -v micromamba >/dev/null; then
    list=$LISTS/$name.conda
  fi
  wanted=$(pins "$list" && { [[ -z $base ]] || cat "$STACKS/$base/installed"; })

  # Checkouts share the environments, so two of them may get here at once.
  (
    flock 9
    [[ $(cat "$directory/installed" 2>/dev/null) != "$wanted" ]] || exit 0
    echo "stacks: installing $name in $directory" >&2
    rm -rf "$directory"
    if [[ $list == *.conda ]]; then
      pins "$list" | xargs micromamba create --yes --quiet --prefix "$directory" -c conda-forge
    else
      create_venv "$directory" "$list" "$base"
    fi
    echo "$wanted" >"$directory/installed"
  ) 9>"$directory.lock" >&2
}

mkdir -p "$STACKS"
if (($# == 0)); then
  for list in "$LISTS"/*.txt; do install_environment "$(basename "$list" .txt)"; done
fi
for name in "$@"; do install_environment "$name"; done
