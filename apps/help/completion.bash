# Bash completion for runbench. It reads the program's own --help, so it knows every command and flag,
# and the options of whichever plugin the command line names. It needs no other package.
# shellcheck shell=bash

# The helpers share _runbench's locals: `words` are those before the cursor, `current` is the word
# under it, `replaced` is the end of it that bash will replace, and `help` is the help text that
# applies there.

# Bash cuts words at = and :, so the line is split again here, at blanks alone.
_runbench_split() {
  local line=${COMP_LINE:0:COMP_POINT} i
  # shellcheck disable=SC2162  # A backslash keeps a blank inside its word.
  read -a words <<<"${line}x"
  current=${words[-1]%x}
  current=${current#[\"\']}
  unset 'words[-1]'
  if [[ $current == --*=* ]]; then
    words+=("${current%%=*}")
    current=${current#*=}
  fi
  for i in "${!words[@]}"; do
    words[i]=${words[i]//[\"\']/}
    words[i]=${words[i]/#\~\//$HOME/}
  done
}

_runbench_ask() { "${words[0]}" "$@" 2>/dev/null </dev/null; }

_runbench_commands() { _runbench_ask --help | sed -nE '/^Commands:/,/^$/s/^  ([a-z-]+) .*/\1/p'; }

# Prints the words that may follow a command, as `new` follows `plugins`.
_runbench_actions() {
  _runbench_ask "$1" --help | sed -nE "s/^(Usage:)? +runbench $1 ([a-z|]+)( .*)?$/\2/p" |
    tr '|' '\n'
}

# Prints the help for the line so far. Only the command, its action and the plugin or suite are
# passed on, and always after --help, so that completion never starts a run.
_runbench_help() {
  local name=(run) subject=() i
  if _runbench_commands | grep -qxF -- "${words[1]-}"; then
    name=("${words[1]}")
    if [[ ${words[2]-} ]] && _runbench_actions "${words[1]}" | grep -qxF -- "${words[2]}"; then
      name+=("${words[2]}")
    fi
  fi
  for ((i = 1; i < ${#words[@]}; i++)); do
    case ${words[i - 1]}/${words[i]} in
      --plugin/*) subject=(--plugin "${words[i]}") ;;
      */--plugin=*) subject=("${words[i]}") ;;
      *.yaml | *.yml) ((${#subject[@]} > 0)) || subject=("${words[i]}") ;;
    esac
  done
  _runbench_ask "${name[@]}" --help "${subject[@]}" || _runbench_ask "${name[@]}" --help
}

# Prints a flag's help entry on one line: the name of its value, two blanks, and what it does.
_runbench_entry() {
  awk -v flag="$1" '
    found && !/^    / { exit }
    found { sub(/^ +/, ""); printf "%s%s", entry ~ /  / ? " " : "  ", $0; entry = "  " }
    !found && /^  -/ && ($1 == flag || $1 == flag "," || ($1 ~ /,$/ && $2 == flag)) {
      found = 1
      entry = $0
      sub(/^  (-., )?[^ ]+/, "", entry)
      if (entry ~ /^ [^ ]/) sub(/^ /, "", entry)
      printf "%s", entry
    }' <<<"$help"
}

# Prints the values that an entry allows, from "on|off" or from "The choices are a, b.".
_runbench_choices() {
  local value=${1%%  *}
  if [[ $value == *'|'* ]]; then
    tr '|' '\n' <<<"${value%,..}"
  else
    sed -nE '/.*The choices are /{s///; s/\.( .*)?$//; s/, /\n/g; p}' <<<"$1" | grep -v ' '
  fi
}

_runbench_formats() {
  _runbench_choices "$(_runbench_entry --format)"
  sed -nE '/^Report formats: /{s///; s/, /\n/g; p}' <<<"$help"
}

# _runbench_offer [PREFIX] offers the lines of standard input that continue the current word.
_runbench_offer() {
  local prefix=${1-} line
  while IFS= read -r line; do
    [[ $prefix$line != "$current"* ]] || COMPREPLY+=("$prefix$line")
  done
}

# _runbench_paths COMPGEN_FLAG... A run's directory has = in its name, and bash replaces only what
# follows that, so it cannot tell that the path is a directory.
_runbench_paths() {
  local kept=${current%"$replaced"} path
  compopt -o filenames 2>/dev/null
  while IFS= read -r path; do
    if [[ $kept && -d $path ]]; then
      path+=/
      compopt -o nospace 2>/dev/null
    fi
    COMPREPLY+=("${path#"$kept"}")
  done < <(compgen "$@" -- "$current")
}

# _runbench_value FLAG ENTRY
_runbench_value() {
  case $1:${2%%  *} in
    --plugin:*)
      if [[ $current == */* ]]; then
        _runbench_paths -f
      else
        _runbench_offer < <(_runbench_ask plugins | sed '/^$/,$d; s/ .*//')
      fi
      ;;
    --format:*) _runbench_offer < <(_runbench_formats) ;;
    *:FORMAT=FILE)
      if [[ $current == *=* ]]; then
        current=${current#*=}
        _runbench_paths -f
      else
        compopt -o nospace 2>/dev/null
        _runbench_offer < <(_runbench_formats | sed 's/$/=/')
      fi
      ;;
    *:DIR) _runbench_paths -d ;;
    *:FILE | *:PATH*) _runbench_paths -f ;;
    *) _runbench_offer "${current%"${current##*,}"}" < <(_runbench_choices "$2") ;;
  esac
}

_runbench() {
  local words current replaced=${2//\\/} help entry=''
  COMPREPLY=()
  _runbench_split
  if [[ " ${words[*]} " == *' -- '* ]]; then
    _runbench_paths -f
    return 0
  fi
  help=$(_runbench_help)
  [[ ${words[-1]} != -* ]] || entry=$(_runbench_entry "${words[-1]}")
  if [[ ${entry%%  *} ]]; then
    _runbench_value "${words[-1]}" "$entry"
  elif [[ $current == -* ]]; then
    _runbench_offer < <(sed -nE 's/^  (-., )?(--[^ ]+).*/\2/p' <<<"$help")
    ((${#words[@]} > 1)) || _runbench_offer <<<--version
  elif ((${#words[@]} == 1)); then
    _runbench_offer < <(_runbench_commands)
    ((${#COMPREPLY[@]} > 0)) || _runbench_paths -d
    _runbench_paths -f -X '!*.y*ml'
  else
    if ((${#words[@]} == 2)) && _runbench_commands | grep -qxF -- "${words[1]}"; then
      _runbench_offer < <(_runbench_actions "${words[1]}")
    fi
    ((${#COMPREPLY[@]} > 0)) || _runbench_paths -f
  fi
  return 0
}

complete -F _runbench runbench
