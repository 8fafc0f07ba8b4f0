"""Runs a kernel's function on Python objects, where it has no native code.

Unless object mode was asked for, numbers are NumPy's, widened as in native code, so that integers
wrap and a zero divisor gives infinity.
"""

from __future__ import annotations

import numpy as np

from ophid.types import Array, Number, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_WIDE = {"i": np.int64, "u": np.uint64}


def widen(value: Any) -> Any:
    """A NumPy integer, or an array of them, at 64 bits."""
    wide = _WIDE.get(value.dtype.kind)
    return value if wide is None else value.astype(wide, copy=False)


def narrow(value: Any, to: Type | None) -> Any:
    """A result, as native code would return it."""
    if isinstance(to, Number):
        value = to(value)
    if type(value) is tuple:
        return tuple([narrow(item, None) for item in value])
    return value.item() if isinstance(value, np.generic) else value


def element_loop(function: Any, result: Number, has_objects: bool) -> Any:
    def loop(views: list[Any]) -> None:
        # One element at a time, since the output may be an input of the next.
        with np.errstate(all=None if has_objects else "ignore"):
            for at in range(len(views[0])):
                args = [view[at].item() if has_objects else widen(view[at]) for view in views[:-1]]
                value = result(function(*args))
                views[-1][at] = value

    return loop


def row_loop(function: Any, types: Sequence[Type], has_objects: bool) -> Any:
    def loop(views: list[Any]) -> None:
        # The function gets copies, as it may keep them, and the views do not outlive this call.
        with np.errstate(all=None if has_objects else "ignore"):
            for at in range(len(views[0])):
                rows = [view[at : at + 1].copy() for view in views]
                function(*map(_argument, rows, types, [has_objects] * len(rows)))
                for index, row in enumerate(rows):
                    if row.tobytes() != views[index][at : at + 1].tobytes():
                        views[index][at : at + 1] = row

    return loop


def _argument(row: Any, of: Type, has_objects: bool) -> Any:
    if isinstance(of, Array):
        return row[0] if row.ndim > 1 else row
    return row[0].item() if has_objects else widen(row[0])
