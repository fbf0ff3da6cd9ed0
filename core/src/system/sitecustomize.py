"""runbench's start-up hook: runs each of the job's hooks, and then the user's own sitecustomize.

A hook is a directory on PYTHONPATH that holds a copy of this file and a `runbench_hook.py`. Python
imports the first copy only, so that copy serves them all. It calls each hook's
`install(after_import)`, in the order of the path. A hook can import its other files relatively.

Every Python process of a job runs this file, so it must be quick, and must work on Python 3.6.
"""

import importlib.util
import os
import sys

TYPE_CHECKING = False  # Importing `typing` would take longer than all the rest.
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Callable, Sequence

HOOK_FILE = "runbench_hook.py"


class NotifyingLoader:
    """Stands in for a module's loader until the module is executed."""

    def __init__(self, spec: "ModuleSpec", notify: "Callable[[], None]") -> None:
        self._spec, self._notify = spec, notify
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: "ModuleType") -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        self._notify()


class ImportWatcher:
    """Calls back when a module has been executed. Merely finding the module does not count."""

    def __init__(self) -> None:
        self.waiting: dict[str, list[Callable[[Any], None]]] = {}

    def after_import(self, name: str, callback: "Callable[[Any], None]") -> None:
        """Calls `callback(module)` once: now, or else when the module has been imported."""
        self.waiting.setdefault(name, []).append(callback)
        if sys.modules.get(name) is not None:
            self.notify(name)

    def notify(self, name: str) -> None:
        if name in sys.modules:
            for callback in self.waiting.pop(name, []):
                callback(sys.modules[name])

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in self.waiting:
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (f.find_spec(name, path, target) for f in others if hasattr(f, "find_spec"))
        spec: Any = next(filter(None, specs), None)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = NotifyingLoader(spec, lambda: self.notify(name))
        return spec  # type: ignore[no-any-return]


def load_hook(name: str, directory: str) -> "Any":
    spec: Any = importlib.util.spec_from_file_location(
        name, os.path.join(directory, HOOK_FILE), submodule_search_locations=[directory]
    )
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def install_hooks() -> None:
    directories = [entry for entry in sys.path if os.path.isfile(os.path.join(entry, HOOK_FILE))]
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here and entry not in directories]
    watcher = ImportWatcher()
    for number, directory in enumerate(directories):
        try:
            load_hook(f"_runbench_hook_{number}", directory).install(watcher.after_import)
        except Exception as error:
            print(f"runbench: the hook in {directory} did not start ({error})", file=sys.stderr)
    sys.meta_path.insert(0, watcher)  # It must see the loader that the hooks' finders chose.


def import_shadowed_sitecustomize() -> None:
    this = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


install_hooks()
import_shadowed_sitecustomize()
