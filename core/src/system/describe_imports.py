"""Prints, as one line of JSON, what this Python would import from. It imports no package.

system/python.hpp explains the keys.
"""

from __future__ import annotations

import sys

sys.path[:] = [entry for entry in sys.path if entry]  # No file of the user's may be imported.

import contextlib  # noqa: E402
import json  # noqa: E402
import os  # noqa: E402
import site  # noqa: E402
import zlib  # noqa: E402
from typing import Iterator  # noqa: E402
from urllib.parse import unquote  # noqa: E402

packages: dict[str, str] = {}
sources: list[str] = []
copies: dict[str, str] = {}
seen_in: dict[str, str] = {}  # The first directory that has each distribution.


def checksum(lines: list[str]) -> str:
    return format(zlib.crc32(os.fsencode("\n".join(sorted(lines)))), "08x")


def read(path: str) -> str:
    with contextlib.suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
    return ""


def modules_in(entry: os.DirEntry[str]) -> Iterator[os.DirEntry[str]]:
    if entry.name.endswith((".py", ".so")):
        yield entry
    elif entry.name != "__pycache__" and entry.is_dir(follow_symlinks=False):
        for child in os.scandir(entry.path):
            yield from modules_in(child)


def read_distribution(info: os.DirEntry[str], installed_at: dict[str, int]) -> None:
    """Reads a .dist-info directory, and records when its top-level modules were installed."""
    name = info.name.partition("-")[0]
    is_hidden = seen_in.setdefault(name.lower(), os.path.dirname(info)) != os.path.dirname(info)
    origin = json.loads(read(info.path + "/direct_url.json") or "{}")
    directory = unquote(origin["url"][len("file://") :]) if "dir_info" in origin else ""
    if origin.get("dir_info", {}).get("editable"):
        sources.append(directory)
        return
    files = [
        line
        for line in read(info.path + "/RECORD").splitlines()
        if not line.startswith(("..", info.name)) and "__pycache__" not in line
    ]
    packages[name] = checksum([info.name, *files, *([packages.get(name, "")] if is_hidden else [])])
    for module in {line.partition(",")[0].partition("/")[0] for line in files}:
        recorded = os.stat(info.path + "/RECORD").st_mtime_ns
        installed_at[module] = max(recorded, installed_at.get(module, 0))
        if directory and not is_hidden:
            copies[module] = directory


def read_site(directory: str) -> None:
    """Reads site-packages. Times from an installation are ignored, so a reinstall is no change."""
    entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
    installed_at: dict[str, int] = {}
    for entry in entries:
        with contextlib.suppress(OSError, ValueError, KeyError):
            if entry.name.endswith(".dist-info"):
                read_distribution(entry, installed_at)
    for entry in entries:
        if entry.is_symlink() and entry.is_dir():
            sources.append(os.path.realpath(entry.path))
        if entry.name.startswith("__editable__"):
            continue
        lines = [packages[entry.name]] if entry.name in packages else []
        with contextlib.suppress(OSError):
            for module in modules_in(entry):
                status = module.stat()
                edited = status.st_mtime_ns > installed_at.get(entry.name, 0)
                place = module.path[len(directory) :]
                lines.append(f"{place} {status.st_size} {edited and status.st_mtime_ns}")
        if lines:
            packages[entry.name] = checksum(lines)


sites = [*site.getsitepackages(), site.getusersitepackages()]
sites += [folder for folder in sys.path if "/.git/runbench/packages/" in folder]  # A revision's.
standard = os.path.dirname(os.__file__)
for folder in filter(os.path.isdir, sys.path):
    if folder in sites:
        read_site(folder)
    elif not folder.startswith(standard):
        sources.append(folder)
for hook_name, hook in list(sys.modules.items()):
    if hook_name.startswith("__editable__"):  # setuptools' import hook for an editable install.
        sources.extend(map(os.path.dirname, getattr(hook, "MAPPING", {}).values()))

packages["python"] = sys.version
is_environment = sys.prefix != sys.base_prefix or os.path.isdir(sys.prefix + "/conda-meta")
answer = {
    "environment": sys.prefix if is_environment else "",
    "packages": packages,
    "sites": [folder for folder in sys.path if folder in sites],
    "sources": list(dict.fromkeys(map(os.path.realpath, sources))),
    "copies": copies,
}
print(json.dumps(answer))
