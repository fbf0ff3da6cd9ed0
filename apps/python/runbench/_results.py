"""The program's reports as Python objects."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ._program import Error, Report, call
from ._tables import frame_of, joined

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Source:
    """A report with the table of runs, and the arguments that read the same results again."""

    arguments: list[str]
    report: Report
    cwd: str = field(default_factory=os.getcwd)

    @classmethod
    def read(cls, arguments: list[str]) -> Source:
        return cls(arguments, call(arguments, "runs"))

    def read_again(self, table: str) -> Report:
        report = call(self.arguments, table, cwd=self.cwd)
        if start_of(report) != start_of(self.report):
            raise Error(
                f"another sweep has replaced these results in '{report.document['directory']}'; "
                "give each sweep its own 'out'"
            )
        return report


def start_of(report: Report) -> object:
    return (report.document["provenance"] or {}).get("started")


class Results:
    """The results of one or more sweeps, or of logs."""

    def __init__(self, sources: list[Source]) -> None:
        self._sources = sources

    @property
    def ok(self) -> bool:
        """Whether the program exited with 0: every case passed, and so did any comparison."""
        return all(source.report.exit_code == 0 for source in self._sources)

    @property
    def documents(self) -> list[dict[str, Any]]:
        """The JSON of each source, as schemas/results.schema.json describes it."""
        return [source.report.document for source in self._sources]

    @property
    def directory(self) -> str:
        """The result directory, if these are the results of exactly one and it still holds them."""
        if len(self.documents) != 1 or not self.documents[0]["directory"]:
            raise Error("these results are not those of one result directory; pass a path instead")
        return str(self._sources[0].read_again("runs").document["directory"])

    def runs(self) -> pandas.DataFrame:
        """Returns a row for each run, with its parameters, status, commit, time and figures."""
        return joined([source.report for source in self._sources])

    def series(self) -> pandas.DataFrame:
        """Returns a row for each sample of each metric, also for the runs that failed.

        The samples may be many, so they are read from the files only now.
        """
        return joined([source.read_again("series") for source in self._sources])


class Comparison:
    """The verdict on new results against a base."""

    def __init__(self, report: Report) -> None:
        self._report = report
        #: The JSON, as schemas/comparison.schema.json describes it.
        self.document: dict[str, Any] = report.document
        #: 0 is a pass, 1 a regression, 3 a failed or unjudged case, and 4 an unsure verdict.
        self.exit_code: int = report.exit_code

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def metrics(self) -> pandas.DataFrame:
        """Returns a row for each metric of each case, with both values and the verdict."""
        return frame_of(self._report)
