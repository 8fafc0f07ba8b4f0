"""What the objects that the decorators make have in common."""

from __future__ import annotations

import functools
import sys

from ophid._engine import entries
from ophid._native import BY_CODE, python_function
from ophid.types import Array, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


class Wrapper:
    """Stands for its function: in introspection, and when it is pickled by name."""

    __qualname__: str

    def __init__(self, function: Any) -> None:
        self.py_func = python_function(function)
        functools.update_wrapper(self, self.py_func)  # type: ignore[arg-type]

    def __reduce__(self) -> str:
        return self.__qualname__

    def __repr__(self) -> str:
        return f"<kernel {self.__qualname__}>"

    def _report_generic(self, types: Sequence[Type]) -> None:
        if logging := sys.modules.get("logging"):
            logging.getLogger("ophid").debug("%r runs as generic code for %s", self.py_func, types)

    def _widened(self, types: Sequence[Type]) -> tuple[list[Type], list[bool]]:
        """The types with 64 bits for each narrow integer that is only read, and which those are.

        Integers are widened as they are read, so one copy of the code serves them all.
        """
        wide, ranks = list(types), entries(self.py_func)[0].ljust(len(types), "0")
        for at, each in enumerate(types):
            rank = each.ndim if isinstance(each, Array) else 0
            if each.code[0] in "iu" and each.code[1] != "8" and ranks[at] == str(rank):
                element = BY_CODE[each.code[0] + "8"]
                wide[at] = Array(element, rank, "A") if rank else element
        return wide, [new is not old for new, old in zip(wide, types, strict=True)]
