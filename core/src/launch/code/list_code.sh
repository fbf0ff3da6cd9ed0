# shellcheck shell=sh disable=SC2046,SC2086,SC2154
# Lists the code that commands would run on this host or in this container. It changes nothing.
# external_search.cpp reads the output, and sets these variables:
#   words         the words of the commands, one on each line
#   separators    the characters between the words of a script
#   names         a pattern for the names of source and configuration files
#   python_query  the text of describe_imports.py
set -f
data_names='\.(txt|jsonl|csv|tsv)$'
IFS='
'
for tool in find xargs stat; do command -v $tool >/dev/null || exit; done

say() { printf '%s\t%s\t%s\n' "$1" "$2" "${3-}"; }

# Prints the absolute paths of the files and programs among the arguments.
files_among() {
  for word; do
    case $word in
      /*) [ -f "$word" ] && printf '%s\n' "$word" ;;
      *) if [ -f "$word" ]; then printf '%s\n' "$PWD/${word#./}"; else command -v "$word"; fi ;;
    esac
  done | grep ^/ | sort -u
}

# Prints the interpreters that the files are, activate, or are scripts for.
pythons_among() {
  for file; do
    case $file in
      */bin/activate) printf '%s\n' "${file%/*}/python" ;;
      *) [ -x "$file" ] && printf '%s\n' "$file" &&
        files_among $(head -c 1024 "$file" | sed -n "1s/^#!//p; 2s/^'''exec//p" | tr " '\"" '[\n*]') ;;
    esac
  done | grep -E '/python[0-9.]*[dmt]?$' | sort -u
}

# Prints the directories of the scripts among the arguments, and the directories that hold modules.
folders_among() {
  for word; do
    case $word in /*) ;; *) word=$PWD/${word#./} ;; esac
    case $word in *.py | *.sh) [ -f "$word" ] && word=${word%/*} ;; esac
    [ -d "$word" ] && find -H "$word" -maxdepth 1 | head -n 1000 | grep -qE '\.(py|sh)$' &&
      (cd "$word" && pwd)
  done | grep -vx /
}

# Prints one of the lists in the JSON of $imports.
paths_under() {
  printf %s "$imports" |
    "$python" -I -S -c 'import json, sys; print(*json.load(sys.stdin)[sys.argv[1]], sep="\n")' "$1"
}

# A large directory holds data, and an environment is described by its interpreter.
code_below() {
  for folder; do
    found=$(find -H "$folder" -mindepth 1 -maxdepth 7 \( -name '.?*' -o -name '*-packages' \
      -o -name __pycache__ -o -name node_modules -o -name runbench-results -o -path /proc \
      -o -path /sys -o -path /usr -o -path /var -o -path /etc -o -path /tmp \
      -o -type d \( -name 'python3.*' -o -size +128 \) \) -prune -o ! -type d -print |
      grep -E "$names|$data_names" | sort)
    printf '%s\n' "$found" | grep -E "$names" | head -n 20000
    printf '%s\n' "$found" | grep -vE "$names|^\$" | head -n 2000
  done
}

echo
say started "$(date +%s.%N)"
named=$(files_among $words)
for file in $named; do
  say named "$file"
  case $file in *.sh) mentioned=$mentioned$IFS$(tr -s "$separators" '[\n*]' <"$file" | grep '^[^-]') ;; esac
done
for word in $words; do
  command -v "$word" >/dev/null && say program "$word" "$(command -v "$word")"
done

for python in $(pythons_among $named $(files_among $mentioned)); do
  imports=$("$python" -B -c "$python_query" | tail -n 1)
  say python "$python" "$imports"
  sources=$sources$IFS$(paths_under sources)
  for site in $(paths_under sites); do say installed "$(stat -L -c %.9Y "$site")"; done
done

folders=$(printf '%s\n' "$PWD" $sources "$(folders_among $words $named $mentioned)" | sort -u)
# shellcheck disable=SC2016
{ printf '%s\n' "$named"; code_below $folders; } | sort -u | tr '\n' '\0' | xargs -0 sh -c '
  stat -L -c "file	%s %.9Y %A	%n" "$@"
  find -L "$@" -prune -type f -size -2048 -exec md5sum {} + | sed "s/  /	/; s/^/checksum	/"
' sh /dev/null
say ended "$(date +%s.%N)"
