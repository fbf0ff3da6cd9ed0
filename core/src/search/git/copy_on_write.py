"""Keeps a job from writing to the user's large files, which its clone has only as links.

Before the job opens such a link for writing, the link is replaced with a file of the clone's own.
"""

from __future__ import annotations

import functools
import os
import shutil
import sys
from typing import Any


def install(tree: str, checkout: str, after_import: Any) -> None:
    def is_link_to_data(path: str) -> bool:
        try:
            target = os.readlink(path)
        except (OSError, ValueError):
            return False
        folder, name = os.path.split(path)
        relative = os.path.relpath(os.path.join(os.path.realpath(folder), name), tree)
        return target == os.path.join(checkout, relative) and os.path.isfile(target)

    def replace_link(file: Any, keeps_contents: bool) -> None:
        if not isinstance(file, (str, bytes, os.PathLike)):
            return
        path = os.fsdecode(file)
        if not is_link_to_data(path):
            return
        own = f"{path}.{os.getpid()}"
        if keeps_contents:
            shutil.copyfile(path, own)
        else:
            open(own, "wb").close()
        if os.path.islink(path):  # Another rank may have been quicker.
            os.replace(own, path)
        else:
            os.remove(own)

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            replace_link(arguments[0], keeps_contents=not arguments[2] & os.O_TRUNC)

    def guard(module: Any, name: str, keyword: str) -> None:
        """Wraps a function that opens its second argument in native code, which is not audited."""
        save = getattr(module, name, None)
        if save is None:
            return

        @functools.wraps(save)
        def guarded(*arguments: Any, **named: Any) -> Any:
            file = arguments[1] if len(arguments) > 1 else named.get(keyword)
            replace_link(file, keeps_contents=False)
            return save(*arguments, **named)

        setattr(module, name, guarded)

    after_import("torch.serialization", lambda module: guard(module, "save", "f"))
    after_import("safetensors", lambda module: guard(module, "serialize_file", "filename"))
    if hasattr(sys, "addaudithook"):  # It came with Python 3.8.
        sys.addaudithook(on_event)
