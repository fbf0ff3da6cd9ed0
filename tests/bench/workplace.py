"""What a benchmark is given to work with."""

from __future__ import annotations

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Workplace:
    build: Path
    scratch: Path  # empty at first, and removed afterwards

    @property
    def runbench(self) -> Path:
        return self.build / "bin/runbench"

    def fresh_directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def write_json(self, name: str, document: object) -> Path:
        path = self.scratch / name
        path.write_text(json.dumps(document))
        return path


def expect(what: str, got: object, want: object) -> None:
    """A wrong answer stops the benchmark, since its time means nothing."""
    if got != want:
        raise SystemExit(f"bench: {what}: got {got!r:.500}, not {want!r:.500}")
