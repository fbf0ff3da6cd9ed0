"""What a release promised of a call's answer, and whether a later answer keeps that promise."""

from __future__ import annotations

import math
from typing import Any, Collection, Iterator

ANYTHING = "*"


def promised(answer: Any, varies: Collection[str], parent: str = "") -> Any:
    """The answer, with any value allowed under each `KEY` or `PARENT.KEY` that varies.

    >>> promised({"id": 1, "runs": [{"id": 2, "time": {"value": 3}}]}, ["time", "runs.id"])
    {'id': 1, 'runs': [{'id': '*', 'time': '*'}]}
    """
    if isinstance(answer, list):
        return [promised(item, varies, parent) for item in answer]
    if not isinstance(answer, dict):
        return answer
    return {
        key: ANYTHING
        if key in varies or f"{parent}.{key}" in varies
        else promised(value, varies, key)
        for key, value in answer.items()
    }


def breaks(old: Any, new: Any, grows: Collection[str] = (), place: str = "") -> Iterator[str]:
    """Each way in which `new` falls short of `old`. A map may gain keys, and nothing else may
    change, except that a list under a key in `grows` need only hold a match for each old item.

    >>> list(breaks({"a": "*", "b": [0.3]}, {"a": None, "b": [0.1 + 0.2], "c": 1}))
    []
    >>> list(breaks({"a": "*", "b": [1], "c": True, "d": {}}, {"b": [2], "c": 1, "d": None}))
    ['.a is gone', '.b[0] was 1, and is 2', '.c was True, and is 1', '.d was {}, and is None']
    >>> list(breaks({"a": [1, 2]}, {"a": [3, 1, 2]}))
    ['.a had 2 items, and has 3']
    >>> list(breaks({"a": [{"name": "x"}, {"name": "y"}]}, {"a": [{}, {"name": "x"}]}, ["a"]))
    ['.a[y].name is gone']
    """
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{place}.{key} is gone"
            elif key in grows and isinstance(value, list) and isinstance(new[key], list):
                yield from _lost_items(value, new[key], grows, f"{place}.{key}")
            else:
                yield from breaks(value, new[key], grows, f"{place}.{key}")
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield f"{place} had {len(old)} items, and has {len(new)}"
            return
        for index, item in enumerate(old):
            yield from breaks(item, new[index], grows, f"{place}[{index}]")
    elif old != ANYTHING and not _is_same(old, new):
        yield f"{place} was {old!r}, and is {new!r}"


def _lost_items(
    old: list[Any], new: list[Any], grows: Collection[str], place: str
) -> Iterator[str]:
    for index, item in enumerate(old):
        label = f"{place}[{item.get('name', index) if isinstance(item, dict) else index}]"
        tries = (list(breaks(item, other, grows, label)) for other in new)
        yield from min(tries, key=len, default=[f"{label} is gone"])


def _is_same(old: Any, new: Any) -> bool:
    if {type(old), type(new)} <= {int, float}:
        return math.isclose(old, new, rel_tol=1e-9, abs_tol=1e-12)
    return type(old) is type(new) and bool(old == new)
