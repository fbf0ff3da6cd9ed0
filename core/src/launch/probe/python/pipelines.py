"""Shows that a Python program was killed in a pipeline such as `python train.py | tee log`.

The shell then prints nothing and exits with 0. So such a program leaves a file until it ends by
itself. This must work on Python 3.6.
"""

import os
import stat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

SHELLS = ("sh", "bash", "dash", "zsh", "ksh")


def is_in_pipeline() -> bool:
    """A script may kill a background command on purpose, and the shell has those ignore SIGINT."""
    if not stat.S_ISFIFO(os.fstat(1).st_mode):
        return False
    if os.path.basename(os.readlink(f"/proc/{os.getppid()}/exe")) not in SHELLS:
        return False
    import signal

    return signal.getsignal(signal.SIGINT) != signal.SIG_IGN


def mark_until_exit() -> None:
    process = os.getpid()
    marker = os.path.join(os.path.dirname(__file__), f"running-{process}")
    try:
        if not is_in_pipeline():
            return
        open(marker, "w").close()
    except OSError:
        return
    import atexit

    def remove_marker() -> None:
        if os.getpid() == process and os.path.exists(marker):
            os.remove(marker)

    def removing_marker(leave: "Callable[..., Any]") -> "Callable[..., Any]":
        def wrapper(*args: "Any", **kwargs: "Any") -> "Any":
            remove_marker()
            return leave(*args, **kwargs)

        return wrapper

    atexit.register(remove_marker)
    for name in ("_exit", "execv", "execve"):  # These skip the handlers of `atexit`.
        setattr(os, name, removing_marker(getattr(os, name)))
