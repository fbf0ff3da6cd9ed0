"""Checks the source tree against the layout in docs/architecture.md.

Every folder is in its table, and includes only those above it, so there is no cycle between
folders. Nor is there one between headers. No file includes a header that has changed in newer
releases of its library. The code of a bundled parser uses only the public SDK. Nothing in
compare/ or report/ opens a log.
"""

import re
import sys
from pathlib import Path

import graphlib

ROOT = Path(__file__).resolve().parents[2]
SDK, API, FORMATS = "core/include/runbench/plugin", "core/include/runbench", "core/src/formats"
LAYERS = re.findall(r"^\| `(core/[\w/]+)` \|", (ROOT / "docs/architecture.md").read_text(), re.M)
STORE_WITHOUT_LOGS = {
    f"store::{name}"
    for name in ("kBaseline", "provenance_differences", "suite_file", "versioned_json")
}


def part_of(file):
    """The layer that holds a file, or else its plugin or program."""
    holders = [layer for layer in LAYERS if file.is_relative_to(layer)]
    depth = 3 if file.is_relative_to("core") else 2
    return max(holders, key=len, default="/".join(file.parts[:depth]))


def may_include(part):
    if part in LAYERS:
        return LAYERS[: LAYERS.index(part)]
    if part.startswith("plugins/"):
        return [SDK, FORMATS]
    return [SDK, API, FORMATS] if part == "apps/runbench" else LAYERS


def includes_of(file):
    """Those that are in the source tree; the build generates a few more."""
    for name in re.findall(r'^#include "(.*)"', (ROOT / file).read_text(), re.M):
        places = (file.parent / name, Path("core/include", name), Path("core/src", name))
        yield from [place for place in places if (ROOT / place).exists()][:1]


def code_of(file):
    """The text of a file without its comments."""
    return re.sub(r"//.*", "", (ROOT / file).read_text())


def parser_files(graph):
    """The files of the plugins that belong to a parser, whatever their names and folders are.

    Those are the files that name a parser's interface, the headers that they include, and the
    sources that implement those headers, and so on.
    """
    own = [file for file in graph if file.is_relative_to("plugins")]
    found = set()
    pending = [file for file in own if re.search(r"\b(LogParser|Samples)\b", code_of(file))]
    while pending:
        file = pending.pop()
        if file in found or file not in own:
            continue
        found.add(file)
        pending += graph[file]
        pending += [source for source in own if file in graph[source] and implements(source, file)]
    return sorted(found)


def implements(source, header):
    """Whether a source has the header's name, or defines a function that the header declares."""
    definitions = re.findall(
        r"^\w[^=;(\n]*?[ &*](\w+)(?:::\w+)*\([^;]*?\)[\w ]*{", code_of(source), re.M
    )
    declared = r"^(?:class|struct) {0}\b|^\w[^=;(\n]*[ &*]{0}\("
    return source.stem == header.stem or any(
        re.search(declared.format(name), code_of(header), re.M) for name in definitions
    )


def private_uses(file):
    """A plugin is compiled as one unit, so it could use a private name without including it."""
    code = code_of(file)
    for name in re.findall(r'^\s*#\s*include\s*["<](.*)[">]', code, re.M):
        if "detail/" in name or ".." in name or (ROOT / "core/src" / name).exists():
            yield name
    yield from sorted(set(re.findall(r"\b(?:detail|formats)::|::(?:detail|formats)\b", code)))


def ways_to_a_log(file):
    """The names by which a file could read a log, or call a plugin that does.

    Of the store, only the names in STORE_WITHOUT_LOGS are allowed, so a new reader is refused too.
    """
    readers = (
        r"\b(?:store|logs|loader)::\w+|using namespace (?:runbench::)?(?:store|logs|loader)\b"
        r"|\b(?:LogReader|Registry|read_results|formats::read_\w+|i?fstream|fopen)\b"
        r"|(?<!\w)::open\b"
    )
    return sorted(set(re.findall(readers, code_of(file))) - STORE_WITHOUT_LOGS)


def suite_lookups(file):
    """The suite keys that a file looks up by name, instead of reading a member of `Config`.

    `store` and `report` also handle other documents, which have keys of the same names.
    """
    keys = re.findall(r'^ +\{"(\w+)", \{k', code_of(Path("core/src/suite/keys.cpp")), re.M)
    assert "timeout" in keys, "the table of suite keys was not found"
    has_other_documents = part_of(file) in ("core/src/store", "core/src/report")
    document = r"\.document" if has_other_documents else "document"
    lookup = rf'(?:{document}|suite|overrides)\w*(?:\(\))?(?:\[|\.(?:edit|erase|find|set)\()"(\w+)"'
    return [name for name in re.findall(lookup, code_of(file)) if name in keys]


def problems():
    sources = [
        file.relative_to(ROOT)
        for top in ("core", "plugins", "apps")
        for file in sorted((ROOT / top).rglob("*"))
        if file.suffix in {".cpp", ".hpp", ".h"}
    ]
    folders = {part_of(file) for file in sources if file.is_relative_to("core")}
    for folder in sorted(folders ^ set(LAYERS)):
        yield f"{folder} is in only one of docs/architecture.md and the source tree"
    for file in sources:
        if "<fmt/core.h>" in (ROOT / file).read_text():
            yield f"{file} must include <fmt/format.h>: in fmt 12, <fmt/core.h> lacks fmt::format"
    graph = {file: list(includes_of(file)) for file in sources}
    for file, headers in graph.items():
        for header in headers:
            if part_of(header) not in [part_of(file), *may_include(part_of(file))]:
                yield f"{file} may not include {header}"
    for file in parser_files(graph):
        for name in private_uses(file):
            yield f"{file} is part of a parser, so it may not use the private {name}"
    for file in sources:
        if part_of(file) in ("core/src/compare", "core/src/report"):
            for name in ways_to_a_log(file):
                yield f"{file} may not use {name}: load the data in core/src/api and pass it in"
    for file in sources:
        if file.is_relative_to("core") and part_of(file) != "core/src/suite":
            for name in suite_lookups(file):
                yield f"{file} may not look up the suite key '{name}': read it from suite::Config"
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as cycle:
        yield "a cycle: " + " <- ".join(map(str, cycle.args[1]))


sys.exit("\n".join(problems()) or None)
