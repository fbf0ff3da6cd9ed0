"""Runs the runbench program, and gives its results as JSON or as pandas data frames.

A keyword argument is a flag: `repeat=3` is `--repeat=3`, `fail_fast=True` is `--fail-fast`, a list
repeats its flag, and `matrix={"batch": [8, 16]}` is `--matrix=batch=8,16`. `None` and `False` leave
a flag out.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ._program import Error, Word, call, flags_of, items_of, path_of
from ._results import Comparison, Results, Source

__all__ = ["Comparison", "Error", "Results", "compare", "load", "parse", "run"]


def run(suite: Word | None = None, *, command: Sequence[Word] = (), **flags: object) -> Results:
    """Runs a sweep, as `runbench run SUITE FLAGS -- COMMAND` does.

    A failed case or a regression is a result, not an error, so check `Results.ok`.
    """
    words = ["run", *([] if suite is None else [path_of(suite)]), *flags_of(flags)]
    report = call(words, "runs", command)
    return Results([Source(["report", report.document["directory"]], report)])


def parse(*paths: Word | Iterable[Word], **flags: object) -> Results:
    """Reads logs, or computes the figures of a result directory again, as `runbench parse` does."""
    return Results([Source.read(["parse", *_flatten(paths), *flags_of(flags)])])


def load(*paths: Word | Iterable[Word], **flags: object) -> Results:
    """Reads any number of result directories, or anything else that `runbench report` reads."""
    words = flags_of(flags)
    sources = [Source.read(["report", path, *words]) for path in _flatten(paths)]
    if not sources:
        raise Error("load() needs at least one path")
    return Results(sources)


def compare(base: Word | Results, new: Word | Results | None = None, **flags: object) -> Comparison:
    """Judges `new` against `base`, as `runbench compare` does.

    `compare(results, history=FILE)` judges one set of results against a history.
    """
    given = [base] if new is None else [base, new]
    sides = [side.directory if isinstance(side, Results) else path_of(side) for side in given]
    return Comparison(call(["compare", *sides, *flags_of(flags)], "csv"))


def _flatten(paths: Iterable[Word | Iterable[Word]]) -> list[str]:
    return [path_of(path) for given in paths for path in items_of(given)]
