"""runbench's start-up hook: makes a job import its own revision in place of the user's checkout.

It covers every way in which an import can reach the checkout: a .pth file, an editable install's
finder, or an entry of sys.path.
"""

from __future__ import annotations

import importlib.util
import os
import sys
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, Callable, Iterable, Sequence

from . import own_packages

HERE = os.path.dirname(os.path.abspath(__file__))

# The revision's clone, the user's checkout, and the modules that only the checkout tracks.
with open(os.path.join(HERE, "paths"), "rb") as paths:
    TREE, CHECKOUT, *ABSENT = os.fsdecode(paths.read()).split("\0")


def below(path: str, root: str) -> str | None:
    """The rest of the path, which is empty for the root itself; None for a path elsewhere."""
    return path[len(root) + 1 :] if f"{path}/".startswith(f"{root}/") else None


@lru_cache(maxsize=None)
def beside_checkout(path: str) -> str | None:
    """What a path that leaves the clone, such as ../common, would lead to from the checkout."""
    rest = below(path, os.path.dirname(TREE))
    if rest is None:
        return None
    name = rest.partition("/")[0]
    parent = os.path.dirname(CHECKOUT)
    is_clone = name in ("a", "b") or not os.path.exists(os.path.join(parent, name))
    return None if is_clone else os.path.join(parent, rest)


@lru_cache(maxsize=None)
def in_tree(path: str) -> str | None:
    """Where this revision keeps an absolute path of the checkout, or of another revision."""
    path = os.path.realpath(path)
    if below(path, TREE) is not None or "site-packages" in path.split("/") or beside_checkout(path):
        return None
    other = below(path, os.path.dirname(TREE))
    rest = other.partition("/")[2] if other else below(path, CHECKOUT)
    return None if rest is None else os.path.normpath(os.path.join(TREE, rest))


def own_first(entries: Iterable[object]) -> list[str]:
    """A search path on which each directory of the checkout comes after the revision's."""
    result = []
    for entry in entries:
        if isinstance(entry, str):
            entry = beside_checkout(os.path.abspath(entry)) or entry
            own = in_tree(os.path.abspath(entry))
            result += [own, entry] if own and os.path.isdir(own) else [entry]
    return result


def find_untracked(name: str, path: Sequence[str]) -> ModuleSpec | None:
    """An installation may have written a module, such as _version.py, into the checkout."""
    places = (below(entry, TREE) for entry in path)
    spec = PathFinder.find_spec(name, [os.path.join(CHECKOUT, place) for place in places if place])
    if spec is None or spec.origin is None or below(spec.origin, CHECKOUT) in ABSENT:
        return None
    return spec


def is_shared(path: str) -> bool:
    """Whether all revisions are meant to use this directory, as with an untracked git checkout."""
    own = in_tree(path)
    return own is None or not os.path.isdir(own) or os.path.samefile(own, path)


# What editable installs of the checkout have put among the packages, such as compiled extensions.
installed_builds: set[str] = set()


def is_checkouts_build(spec: ModuleSpec) -> bool:
    """Whether a module was built from the checkout. A version number makes no difference."""
    if not spec.origin or not spec.has_location or spec.origin.endswith("version.py"):
        return False
    own = in_tree(spec.origin)
    if own is None:
        return spec.origin in installed_builds
    if os.path.isfile(own) or below(
        os.path.realpath(spec.origin), os.path.realpath(sys.base_prefix)
    ):
        return False
    return own.endswith(".so") or own.startswith((f"{TREE}/build/", f"{TREE}/_skbuild/"))


def redirected(spec: ModuleSpec) -> ModuleSpec | None:
    own = in_tree(spec.origin) if spec.origin and spec.has_location else None
    if own is None:
        return spec
    if os.path.isfile(own):
        return importlib.util.spec_from_file_location(spec.name, own)
    if below(own, TREE) in ABSENT:
        raise ModuleNotFoundError(f"this revision has no module {spec.name!r}", name=spec.name)
    return spec


class RevisionFinder:
    """Lets the finders behind it locate a module, then takes the revision's copy of that."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        built = None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if finder is PathFinder:
                spec = finder.find_spec(name, own_first(sys.path if path is None else path), target)
            elif hasattr(finder, "find_spec"):
                spec = finder.find_spec(name, path, target)
            else:
                continue
            if spec is not None and is_checkouts_build(spec):
                built = spec  # A later finder may have the set-up's build.
            elif spec is not None and not (built and spec.origin is None):
                return redirected(spec)
        spec = built or find_untracked(name, path or [])
        if spec is not None and is_checkouts_build(spec):
            # Not an ImportError, after which a package may fall back to slower code in silence.
            raise RuntimeError(
                f"{name} was not built from this revision; have runbench build it, as with "
                f"--setup 'pip install .' (found {spec.origin})"
            )
        return spec and redirected(spec)


def install(after_import: Callable[[str, Callable[[Any], None]], None]) -> None:
    sys.meta_path.insert(0, RevisionFinder())
    for project, files in own_packages.activate():
        if not is_shared(project):
            installed_builds.update(files)
    if below(sys.prefix, os.path.dirname(os.path.dirname(TREE))) is None:
        for installer in ("pip._internal", "setuptools"):
            after_import(installer, own_packages.redirect_installer)
