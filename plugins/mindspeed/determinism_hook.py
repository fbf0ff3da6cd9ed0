"""runbench's start-up hook: seeds a job and widens its logged figures, with no edit on disk.

Every Python process of the job runs this file, launchers included, so nothing happens until PyTorch
or a trainer is imported.
"""

from __future__ import annotations

import os
import re
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType
from typing import Callable, Sequence

SEED = 42
TRAINER_PACKAGES = ("megatron", "mindspeed")

# The module that prints the iteration record has moved often, so it is known by this text.
RECORD_MARK = b"elapsed time per iteration"

# A field up to its format, whether `.format` or an f-string fills it. Losses are printed by a
# loop over their names, or else by name.
FIELD_FORMAT = re.compile(
    rb"((?: \{(?:key)?\}|\blm loss|\bgrad norm|\bparams norm): \{[^{}:]*:)\.\d+[Eef](?=\})"
)


def announce(text: str) -> None:
    """Tells runbench's parser. One write keeps the line whole among those of other ranks."""
    os.write(2, f"[runbench hook] {text}\n".encode())


def seed(what: str, action: Callable[[], object]) -> None:
    try:
        action()
    except Exception as error:
        announce(f"could not seed {what} ({error})")
    else:
        announce(f"seeded {what}")


def seed_torch() -> None:
    import random

    random.seed(SEED)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(SEED)
    sys.modules["torch"].manual_seed(SEED)
    sys.modules["torch"].use_deterministic_algorithms(True)


def seed_npu() -> None:
    sys.modules["torch_npu"].npu.manual_seed_all(SEED)


UNSEEDED = {"torch": seed_torch, "torch_npu": seed_npu}


def seed_once(library: str) -> None:
    """Seeding again could undo the trainer's own `--seed`."""
    if library in sys.modules and library in UNSEEDED:
        seed(library, UNSEEDED.pop(library))


class TrainerLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Bypasses __pycache__, which must neither supply the old code nor keep the new."""
        source = FIELD_FORMAT.sub(rb"\1.16f", self.get_data(self.path))
        code: CodeType = compile(source, self.path, "exec", dont_inherit=True)
        return code

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        # On MindSpore, an adapter supplies these libraries without a file being imported.
        for library in list(UNSEEDED):
            seed_once(library)


class Finder:
    """Lets the finders behind it locate a module, then swaps the loader if it is one of ours."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(TRAINER_PACKAGES):
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (f.find_spec(name, path, target) for f in others if hasattr(f, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is not None and type(spec.loader) is SourceFileLoader:
            file = spec.loader.path
            if RECORD_MARK in spec.loader.get_data(file):
                spec.loader = TrainerLoader(name, file)
        return spec


def install(after_import: Callable[[str, Callable[[ModuleType], None]], None]) -> None:
    sys.meta_path.insert(0, Finder())
    after_import("torch", lambda _: seed_once("torch"))
    after_import("torch_npu", lambda _: seed_once("torch_npu"))
