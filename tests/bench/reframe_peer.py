"""ReFrame, which is given its work as the files in checks/."""

from __future__ import annotations

from pathlib import Path

from workplace import Workplace


def reframe_command(place: Workplace, check: str, *flags: str) -> list[str | Path]:
    """One job at a time, with all its files in the scratch directory."""
    directory = place.fresh_directory()
    return [
        "env",
        f"HOME={place.scratch}",
        f"TMPDIR={directory}",
        place.build / "reframe/bin/reframe",
        f"--checkpath={Path(__file__).resolve().parent / 'checks' / check}",
        f"--prefix={directory}",
        f"--report-file={directory / 'report.json'}",
        "--exec-policy=serial",
        "--setvar=valid_systems=*",
        "--setvar=valid_prog_environs=*",
        "--nocolor",
        *flags,
    ]
