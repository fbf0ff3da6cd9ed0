"""The program's reports as Python objects."""

from __future__ import annotations

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ._program import Error, call

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Source:
    """A report in JSON, and the arguments with which the program writes it in other formats."""

    arguments: list[str]
    document: dict[str, Any]
    exit_code: int

    @classmethod
    def read(cls, arguments: list[str]) -> Source:
        return cls(arguments, *call(arguments).json())

    def table(self, report: str) -> pandas.DataFrame:
        try:
            import pandas
        except ImportError as error:
            raise Error("tables need pandas: pip install pandas") from error
        frame = pandas.read_csv(
            io.StringIO(call(self.arguments, report=report).text),
            dtype={"id": str, "commit": str, "directory": str},
            keep_default_na=False,
            na_values=["", "nan"],
            float_precision="round_trip",
        )
        # CSV has no types, and puts a quote before text that a spreadsheet would take for a
        # formula. The ids and parameters therefore come from the JSON.
        cases = {prefix + c["id"]: c for prefix in ("'", "") for c in self.document["cases"]}
        rows = [cases[name] for name in frame["id"]]
        frame["id"] = [case["id"] for case in rows]
        for name in {name for case in cases.values() for name in case["params"] or {}}:
            column = f"param.{name}" if f"param.{name}" in frame else name
            if column in frame and report != "csv":
                frame[column] = [(case["params"] or {}).get(name) for case in rows]
        return frame


class Results:
    """The results of one or more sweeps, or of logs."""

    def __init__(self, sources: list[Source]) -> None:
        self._sources = sources

    @property
    def ok(self) -> bool:
        """Whether the program exited with 0: every case passed, and so did any comparison."""
        return all(source.exit_code == 0 for source in self._sources)

    @property
    def documents(self) -> list[dict[str, Any]]:
        """The JSON of each source, as schemas/results.schema.json describes it."""
        return [source.document for source in self._sources]

    @property
    def directory(self) -> str:
        """The result directory, if these are the results of exactly one."""
        if len(self.documents) != 1 or not self.documents[0]["directory"]:
            raise Error("these results are not those of one result directory; pass a path instead")
        return str(self.documents[0]["directory"])

    def runs(self) -> pandas.DataFrame:
        """Returns a row for each run, with its parameters, status, commit, time and figures."""
        return self._table("runs")

    def series(self) -> pandas.DataFrame:
        """Returns a row for each sample of each metric, also for the runs that failed."""
        return self._table("series")

    def _table(self, report: str) -> pandas.DataFrame:
        frames = [source.table(report) for source in self._sources]
        import pandas

        if report == "series":
            frames = list(map(with_origin, frames, self.documents))
        frame = pandas.concat(frames, ignore_index=True)
        frame["time"] = pandas.to_datetime(frame["time"], utc=True)
        return frame


def with_origin(series: pandas.DataFrame, document: dict[str, Any]) -> pandas.DataFrame:
    """Adds the columns of `runs` that say where and when a sweep ran."""
    provenance = document["provenance"] or {}
    origin = {
        "directory": document["directory"] or None,
        "commit": (provenance.get("git") or {}).get("commit"),
        "time": provenance.get("started"),
    }
    return series.rename(columns={name: f"param.{name}" for name in origin}).assign(**origin)


class Comparison:
    """The verdict on new results against a base."""

    def __init__(self, source: Source) -> None:
        self._source = source
        #: The JSON, as schemas/comparison.schema.json describes it.
        self.document: dict[str, Any] = source.document
        #: 0 is a pass, 1 a regression, 3 a failed or unjudged case, and 4 an unsure verdict.
        self.exit_code: int = source.exit_code

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def metrics(self) -> pandas.DataFrame:
        """Returns a row for each metric of each case, with both values and the verdict."""
        return self._source.table("csv")
