"""The probe's start-up hook. It loads the rest of the probe only when the job imports PyTorch.

Every Python process of a job runs this file, so it must be quick, and must work on Python 3.6.
These variables are the probe's settings:

    RUNBENCH_PROBE            `steps` records each step. `check` only checks the parameters for NaN.
    RUNBENCH_PROBE_DIRECTORY  The directory for the records.
    RUNBENCH_PROBE_MAX_STEPS  The process ends after this many steps.
    RUNBENCH_PROBE_LOSS       If it is set, each step's loss is recorded.
    RUNBENCH_PROBE_PROFILE    If it is set, a few steps are traced, and the process then ends.
    RUNBENCH_PROBE_SEED       The seed of the first rank.
    RUNBENCH_PROBE_PAIR_SEED  The same, where `ab` or `bisect` chose it and not the user.
"""

import os

from .pipelines import mark_until_exit

TYPE_CHECKING = False  # Importing `typing` would take longer than all the rest.
if TYPE_CHECKING:
    from typing import Any, Callable

    AfterImport = Callable[[str, Callable[[Any], None]], None]


def setting(name: str) -> str:
    return os.environ.get("RUNBENCH_PROBE_" + name, "")


def report_off(directory: str, reason: object) -> None:
    """Tells runbench that the probe has turned itself off. An empty file says so too."""
    if isinstance(reason, Exception):
        reason = f"{type(reason).__name__}: {reason}"
    try:
        os.makedirs(directory, exist_ok=True)
        with open(os.path.join(directory, "off"), "wb") as marker:
            marker.write(str(reason).encode(errors="backslashreplace"))
    except OSError:
        pass  # The job must go on, and the report will lack the probe's figures.


def install(after_import: "AfterImport") -> None:
    directory = setting("DIRECTORY")
    if not directory:
        return

    mark_until_exit()
    first_seed = setting("SEED") or setting("PAIR_SEED")

    def when_imported(name: str, action: "Callable[[Any], object]") -> None:
        def guarded(module: "Any") -> None:
            try:
                action(module)
            except Exception as error:
                report_off(directory, error)

        after_import(name, guarded)

    def seed() -> int:
        """Ranks get different seeds, since they would otherwise draw the same data and dropout."""
        rank = os.environ.get("RANK", "")
        return (int(first_seed) + (int(rank) if rank.isdigit() else 0)) % 2**32

    def start(torch: "Any") -> None:
        if str(torch.__version__).startswith(("0.", "1.")):
            report_off(directory, f"it needs PyTorch 2.0 or later, and this is {torch.__version__}")
            return
        from .patches import Patches
        from .probe import Probe

        patches = Patches(torch, Probe(torch))
        patches.apply(after_import)
        if setting("PROFILE"):
            from .profiling import Profiling

            Profiling(patches).attach()
        open(os.path.join(os.path.dirname(__file__), "loaded"), "w").close()

    if first_seed:
        when_imported("random", lambda random: random.seed(seed()))
        when_imported("numpy.random", lambda random: random.seed(seed()))
        when_imported("torch", lambda torch: torch.manual_seed(seed()))
    when_imported("torch", start)
