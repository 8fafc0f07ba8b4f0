"""Runs a kernel on arguments for which it has no native code.

Unless object mode was asked for, numbers are NumPy's, widened as in native code, so that integers
wrap and a zero divisor gives infinity. Arrays of integers cast what is stored in them.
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


class _Integers(np.ndarray):
    """A view that widens the elements that are read, and stores any number, where NumPy's arrays
    refuse a NaN or one that is too large."""

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return item if isinstance(item, np.ndarray) else widen(item)

    def __setitem__(self, index: Any, value: Any) -> None:
        value = np.asarray(value)
        if value.dtype.kind == "f" and self.dtype.kind in "iu" and self.dtype != np.uint64:
            value = value.astype(np.int64)
        super().__setitem__(index, value.astype(self.dtype, copy=False))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array if array.ndim else array[()]


def as_machine_array(value: Any) -> Any:
    is_integers = type(value) is np.ndarray and value.dtype.kind in "iu"
    return value.view(_Integers) if is_integers else value


def narrow(value: Any, to: Type | None, originals: dict[int, Any]) -> Any:
    """A result, as native code would return it. `originals` has the arguments, by their views."""
    if isinstance(to, Number):
        value = to(value)
    if id(value) in originals:
        return originals[id(value)]
    if type(value) is tuple or (type(value) is list and _Integers in map(type, value)):
        return type(value)([narrow(item, None, originals) for item in value])
    if type(value) is _Integers:
        return value.view(np.ndarray)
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


def widening_loop(wide: Any, is_narrow: Sequence[bool]) -> Any:
    """Hands all rows to the gufunc `wide`, with a copy of each operand that is too narrow."""

    def loop(views: list[Any]) -> None:
        pairs = zip(views, is_narrow, strict=True)
        wide(*[widen(it if it.strides[0] else it[:1]) if flag else it for it, flag in pairs])

    return loop


def _argument(row: Any, of: Type, has_objects: bool) -> Any:
    if isinstance(of, Array):
        array = row[0] if row.ndim > 1 else row
        return array if has_objects else as_machine_array(array)
    return row[0].item() if has_objects else widen(row[0])
