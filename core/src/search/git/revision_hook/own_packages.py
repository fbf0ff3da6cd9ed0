"""Gives a revision its own directory of packages, in front of those of the user's Python.

pip installs there, so a set-up such as `pip install .` leaves the user's environment as it is. pip
still sees the user's packages, and removes none that lies outside `sys.prefix`.
"""

from __future__ import annotations

import importlib
import os
import site
import sys
from importlib.machinery import PathFinder
from typing import Iterator

HERE = os.path.dirname(os.path.abspath(__file__))
PREFIX = f"{HERE}/packages{sys.prefix}"  # Each environment gets its own.


def redirect_installer(_module: object) -> None:
    """A virtual environment that is newer than the clone belongs to the set-up or to a build."""
    settings = f"{sys.prefix}/pyvenv.cfg"
    if (
        sys.prefix == PREFIX
        or {"install", "uninstall", "develop"}.isdisjoint(sys.argv)
        or (os.path.exists(settings) and os.path.getmtime(settings) > os.path.getmtime(__file__))
    ):
        return
    for directory in (f"{PREFIX}/lib", f"{HERE}/bin"):
        os.makedirs(directory, exist_ok=True)
    links = {"bin": f"{HERE}/bin", "lib64": "lib", "pip.conf": f"{sys.prefix}/pip.conf"}
    for name, target in links.items():
        try:
            os.symlink(target, f"{PREFIX}/{name}")
        except FileExistsError:
            continue
    sys.prefix = sys.exec_prefix = PREFIX
    sys.argv[:] = [word for word in sys.argv if word != "--user"]
    os.environ["PIP_USER"] = "no"
    if "sysconfig" in sys.modules:
        importlib.reload(sys.modules["sysconfig"])


def read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def entries(directory: str) -> list[str]:
    try:
        return os.listdir(directory)
    except OSError:
        return []


def distributions(directory: str) -> dict[str, str]:
    """The .dist-info directories, by the name of their project."""
    infos = (name for name in entries(directory) if name.endswith(".dist-info"))
    return {name.partition("-")[0].lower(): f"{directory}/{name}" for name in infos}


def editable_installs(directory: str) -> Iterator[tuple[str, str, set[str]]]:
    """Yields the name, the project's directory and the installed files of each."""
    for name, info in distributions(directory).items():
        origin = read(f"{info}/direct_url.json")
        if '"editable"' in origin and '"file://' in origin:
            from urllib.parse import unquote  # Most environments have no need of it.

            project = unquote(origin.partition('"file://')[2].partition('"')[0])
            files = (line.partition(",")[0] for line in read(f"{info}/RECORD").splitlines())
            yield name, project, {f"{directory}/{file}" for file in files}


def unload(files: set[str]) -> None:
    """Forgets the modules in these files, and the finders that they have installed."""
    names = {name for name, old in sys.modules.items() if getattr(old, "__file__", "") in files}
    sys.meta_path[:] = [f for f in sys.meta_path if getattr(f, "__module__", "") not in names]
    for name in names:
        del sys.modules[name]


def add_site(directory: str, place: int) -> None:
    """Puts the directory, and all that its .pth files add, in front of the user's packages."""
    sys.path.insert(place, directory)
    path, finders = list(sys.path), list(sys.meta_path)
    site.addsitedir(directory)
    path[place + 1 : place + 1] = [entry for entry in sys.path if entry not in path]
    place = finders.index(PathFinder)
    finders[place:place] = [finder for finder in sys.meta_path if finder not in finders]
    sys.path[:], sys.meta_path[:] = path, finders


def activate() -> list[tuple[str, set[str]]]:
    """Returns the directory and the files of each editable install of the user's that is left."""
    sites = [entry for entry in sys.path if entry.endswith("-packages")]
    own = [f"{PREFIX}/lib/{version}/site-packages" for version in entries(f"{PREFIX}/lib")]
    replaced = {name for directory in own for name in distributions(directory)}
    left = []
    for directory in sites:
        for name, project, files in editable_installs(directory):
            if name in replaced:
                unload(files)
            else:
                left.append((project, files))
    for directory in filter(os.path.isdir, own):
        add_site(directory, sys.path.index(sites[0]) if sites else len(sys.path))
    return left
