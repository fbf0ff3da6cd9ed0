"""The program's CSV tables as pandas data frames."""

from __future__ import annotations

import csv
import io
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from ._program import Error, Report

if TYPE_CHECKING:
    import pandas

PARAMETER = "param."
# pandas would take these columns for numbers if they were empty, or held only digits.
TEXT_COLUMNS = ("failure", "directory", "commit", "unit", "note")


def frame_of(report: Report) -> pandas.DataFrame:
    """Returns the report's table. Each parameter is a column `param.NAME` of text."""
    try:
        import pandas
    except ImportError as error:
        raise Error("tables need pandas: pip install pandas") from error
    cases = report.document["cases"]
    header = next(csv.reader(io.StringIO(report.table)))
    parameters = header[1 : header.index("run")] if "run" in header else []
    frame = pandas.read_csv(
        io.StringIO(report.table),
        converters=dict.fromkeys(["id", *parameters], str),
        dtype={name: str for name in TEXT_COLUMNS if name not in parameters},
        keep_default_na=False,
        na_values=["", "nan"],
        float_precision="round_trip",
    )
    # The table has a quote before text that a spreadsheet would take for a formula.
    frame["id"] = frame["id"].map({q + case["id"]: case["id"] for q in ("'", "") for case in cases})
    return frame.rename(columns={n: PARAMETER + n.removeprefix(PARAMETER) for n in parameters})


def with_origin(frame: pandas.DataFrame, document: dict[str, Any]) -> pandas.DataFrame:
    """Sets the columns that say where and when a sweep ran, which only `runs` has by itself."""
    provenance = document["provenance"] or {}
    return frame.assign(
        directory=document["directory"] or None,
        commit=(provenance.get("git") or {}).get("commit"),
        time=provenance.get("started"),
    )


def joined(reports: list[Report]) -> pandas.DataFrame:
    """Returns the rows of all the tables, with the parameters' own types and names."""
    frames = [with_origin(frame_of(report), report.document) for report in reports]
    import pandas

    # An empty table has no types, and would turn the numbers of the others into objects.
    frame = pandas.concat([f for f in frames if len(f)] or frames, ignore_index=True)
    frame["time"] = pandas.to_datetime(frame["time"], utc=True)
    names = {}
    for name, values in parameter_values(frames, reports).items():
        # The versions 2.1 and 2.10 stay text, because they would be the same number.
        if len(set(map(repr, values.values()))) == len(values):
            frame[PARAMETER + name] = [values.get(text) for text in frame[PARAMETER + name]]
        if name not in frame:
            names[PARAMETER + name] = name
    return frame.rename(columns=names)


def parameter_values(
    frames: list[pandas.DataFrame], reports: list[Report]
) -> dict[str, dict[str, Any]]:
    """Returns for each parameter the JSON value that each text in its column stands for."""
    values: dict[str, dict[str, Any]] = defaultdict(dict)
    for frame, report in zip(frames, reports):
        parameters = {case["id"]: case["params"] or {} for case in report.document["cases"]}
        for row in frame.drop_duplicates("id").to_dict("records"):
            for name, value in parameters[row["id"]].items():
                values[name][row[PARAMETER + name]] = value
    return values
