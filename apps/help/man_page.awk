# Turns the help texts that man_page.sh gathers into man(7). A flag is described where it first
# appears, and only named where it appears again with the same words.

function roff(text,    out, i, c) {
  for (i = 1; i <= length(text); i++) {
    c = substr(text, i, 1)
    out = out (c == "\\" ? "\\e" : c == "-" ? "\\-" : c == "'" ? "\\(aq" : c)
  }
  return out ~ /^\./ ? "\\&" out : out
}
function trimmed(text) { sub(/^ +/, "", text); return text }
function bold(text) { return "\\fB" roff(text) "\\fR" }
function item(term, text) { print ".TP\n" bold(term) "\n" roff(text) }

# These return the first and the second column of a line. The second may be empty.
function first_column(line) { line = trimmed(line); sub(/  .*/, "", line); return line }
function second_column(line) {
  return trimmed(substr(trimmed(line), length(first_column(line)) + 1))
}

function print_usage(lines, at, count) {
  print ".nf"
  for (; at <= count && lines[at] != ""; at++) print bold(substr(lines[at], 8))
  print ".fi"
  return at
}

function print_flags(lines, at, count,    title, term, text, again) {
  title = ".PP\n" roff(lines[at++]) "\n"
  while (at <= count && lines[at] != "") {
    term = first_column(lines[at])
    text = second_column(lines[at++])
    while (lines[at] ~ /^    /) text = trimmed(text " " trimmed(lines[at++]))
    if ((term, text) in described) {
      sub(/^-., /, "", term)
      sub(/ .*/, "", term)
      again = again (again == "" ? "" : ", ") "\\%" bold(term)
    } else {
      described[term, text] = 1
      printf "%s", title
      title = ""
      item(term, text)
    }
  }
  if (again != "") print (title == "" ? ".PP\n" : title) "These flags are described above: " again "."
  return at
}

function print_paragraph(lines, at, count,    is_indented) {
  print ".PP"
  for (; at <= count && lines[at] != ""; at++) {
    if ((lines[at] ~ /^ /) != is_indented) print (is_indented = !is_indented) ? ".nf" : ".fi"
    print roff(lines[at])
  }
  if (is_indented) print ".fi"
  return at
}

function print_help(text,    lines, count, at) {
  count = split(text, lines, "\n")
  for (at = 1; at <= count; at++) {
    if (lines[at] ~ /^Usage: /) at = print_usage(lines, at, count)
    else if (lines[at] ~ /:$/ && lines[at + 1] ~ /^  -/) at = print_flags(lines, at, count)
    else if (lines[at] != "") at = print_paragraph(lines, at, count)
  }
}

function print_overview(text,    lines, count, at) {
  count = split(text, lines, "\n")
  sub(/^runbench /, "", lines[1])
  sub(/\.$/, "", lines[1])
  print ".SH NAME\nrunbench \\- " roff(lines[1]) "\n.SH SYNOPSIS"
  at = print_usage(lines, 3, count) + 1
  print ".SH DESCRIPTION"
  print "Only the report goes to standard output. Progress and warnings go to standard error."
  print ".PP\n" roff(lines[at++])
  for (; lines[at] != ""; at++) item(first_column(lines[at]), second_column(lines[at]))
  exit_codes = substr(text, index(text, "Exit codes:"))
  print ".SH COMMANDS"
}

function print_plugins(text,    lines, at) {
  print ".SH PLUGINS\n" bold("runbench --plugin NAME --help") " lists a plugin's own options."
  split(text, lines, "\n")
  for (at = 1; lines[at] != ""; at++) item(first_column(lines[at]), second_column(lines[at]))
}

function print_exit_codes(    lines, at) {
  print ".SH EXIT STATUS"
  split(exit_codes, lines, "\n")
  for (at = 2; lines[at] != ""; at++) item(first_column(lines[at]), second_column(lines[at]))
}

function print_part() {
  if (kind == "version") {
    print ".TH RUNBENCH 1 " date " \"" substr(body, 1, length(body) - 1) "\"\n.nh\n.ad l"
  } else if (kind == "overview") {
    print_overview(body)
  } else if (kind == "plugins") {
    print_plugins(body)
  } else if (!(body in shown_under)) {
    shown_under[body] = name
    print ".SS " roff(name)
    print_help(body)
  } else if (kind == "command") {
    print ".SS " roff(name) "\nSee " bold(shown_under[body]) "."
  }
}

/^@ / {
  if (kind != "") print_part()
  kind = $2
  name = trimmed(substr($0, length(kind) + 3))
  body = ""
  next
}
{ body = body $0 "\n" }

END {
  print_part()
  print_exit_codes()
  print ".SH ENVIRONMENT"
  item("RUNBENCH_PLUGIN_PATH", "Lists directories, separated by colons, to search first for plugins.")
  print ".SH SEE ALSO"
  print "The manual and its examples are in \\fIshare/doc/runbench\\fR of the installation."
}
