"""Runs the extension beside this file as `python SCRIPT` would run its source.

`ophid run` starts it as `python launcher.py SCRIPT ARG...`. Processes that multiprocessing
spawns run it too, as `__mp_main__`, so that they get the compiled script as well.
"""

from __future__ import annotations

import os
import sys
from importlib import machinery

# Whatever is imported here would hide a module of that name beside the script.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

LAUNCHER = __file__
FOLDER = os.path.dirname(LAUNCHER)
with open(os.path.join(FOLDER, "script-path"), "rb") as file:
    SCRIPT = os.fsdecode(file.read())


class SpawnRedirect(machinery.SourceFileLoader):
    """Once multiprocessing is imported, makes it send its children here instead of to SCRIPT."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> machinery.ModuleSpec | None:
        if name != "multiprocessing.spawn":
            return None
        spec = machinery.PathFinder.find_spec(name, path)
        if spec and spec.origin:
            spec.loader = cls(name, spec.origin)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        self.redirect(module)

    @staticmethod
    def redirect(spawn: ModuleType) -> None:
        describe_parent = spawn.get_preparation_data

        def get_preparation_data(name: str) -> dict[str, object]:
            data: dict[str, object] = describe_parent(name)
            if data.get("init_main_from_path") == os.path.normpath(SCRIPT):
                data["init_main_from_path"] = LAUNCHER
            return data

        vars(spawn)["get_preparation_data"] = get_preparation_data


def load() -> tuple[machinery.ExtensionFileLoader, ModuleType]:
    """Create the script's module, with the attributes that the interpreter gave this one."""
    path = os.path.join(FOLDER, "__main__" + machinery.EXTENSION_SUFFIXES[0])
    loader = machinery.ExtensionFileLoader("__main__", path)
    module = loader.create_module(machinery.ModuleSpec("__main__", loader, origin=path))
    vars(module).update((key, value) for key, value in globals().items() if key.startswith("__"))
    vars(module).update(__doc__=None, __file__=SCRIPT)
    if __name__ == "__main__":
        module.__loader__ = machinery.SourceFileLoader(__name__, SCRIPT)
    return loader, module


if __name__ == "__main__":
    del sys.argv[0]
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(SCRIPT))
    if "multiprocessing.spawn" in sys.modules:
        SpawnRedirect.redirect(sys.modules["multiprocessing.spawn"])
    else:
        sys.meta_path.insert(0, SpawnRedirect)
else:
    sys.argv[0] = SCRIPT

loader, script = load()
launcher, sys.modules[__name__] = sys.modules[__name__], script
try:
    loader.exec_module(script)
except BaseException as error:
    # The traceback starts at the script. A bare `raise` does not add this frame again.
    while error.__traceback__ and error.__traceback__.tb_frame.f_globals is not vars(script):
        error.__traceback__ = error.__traceback__.tb_next
    raise

if __name__ == "__mp_main__":
    # multiprocessing copies these globals into the child's main module. With this `__file__`, it
    # knows that it has run the launcher, and sends the child's own children to it.
    globals().update(vars(script), __file__=LAUNCHER)
