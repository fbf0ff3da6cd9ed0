"""Runs the runbench program, and gives its results as JSON or as pandas data frames.

A keyword argument is a flag: `repeat=3` is `--repeat=3`, `fail_fast=True` is `--fail-fast`, a list
repeats its flag, and `matrix={"batch": [8, 16]}` is `--matrix=batch=8,16`. `None` and `False` leave
a flag out.
"""

from __future__ import annotations

from collections.abc import Sequence

from ._program import Error, Word, call, flags_of, path_of
from ._results import Comparison, Results, Source

__all__ = ["Comparison", "Error", "Results", "compare", "load", "parse", "run"]


def run(suite: Word | None = None, *, command: Sequence[Word] = (), **flags: object) -> Results:
    """Runs a sweep, as `runbench run SUITE FLAGS -- COMMAND` does.

    A failed case or a regression is a result, not an error, so check `Results.ok`.
    """
    words = ["run", *([] if suite is None else [path_of(suite)]), *flags_of(flags)]
    document, exit_code = call(words, command).json()
    if "directory" not in document:
        raise Error("nothing ran, so there are no results")
    return Results([Source(["report", document["directory"]], document, exit_code)])


def parse(*paths: Word, **flags: object) -> Results:
    """Reads logs, or computes the figures of a result directory again, as `runbench parse` does."""
    return Results([Source.read(["parse", *map(path_of, paths), *flags_of(flags)])])


def load(*paths: Word, **flags: object) -> Results:
    """Reads any number of result directories, or anything else that `runbench report` reads."""
    if not paths:
        raise Error("load() needs at least one path")
    return Results([Source.read(["report", path_of(path), *flags_of(flags)]) for path in paths])


def compare(base: Word | Results, new: Word | Results | None = None, **flags: object) -> Comparison:
    """Judges `new` against `base`, as `runbench compare` does.

    `compare(results, history=FILE)` judges one set of results against a history.
    """
    given = [base] if new is None else [base, new]
    sides = [side.directory if isinstance(side, Results) else path_of(side) for side in given]
    return Comparison(Source.read(["compare", *sides, *flags_of(flags)]))
