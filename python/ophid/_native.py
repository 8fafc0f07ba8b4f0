"""A function's native entries, and the checks that come before one is used.

An entry's text starts with a line of five fields:

    elements|strict|lenient  serial|parallel  PARAMETER,...  RESULT  TRAITS

TRAITS has a character for each parameter: `w` if it is written to, `n` if an integer will do for
a float. Each further line is a path such as `np.pi`, with `^` in front for a closure variable,
and what must be true of its value.
"""

from __future__ import annotations

import builtins
import sys

import numpy as np

from ophid._engine import bind, entries
from ophid.types import SCALARS, Array, Number, Tuple, Type, typeof

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

BY_CODE = {scalar.code: scalar for scalar in SCALARS}
# What the paths of needs start with, besides `sys.modules`.
ROOTS: dict[str, Any] = {}


class Entry:
    def __init__(self, function: Any, index: int, text: str) -> None:
        self.function, self.index = function, index
        head, *self.needs = text[:-1].split("\n")
        self.form, self.threads, parameters, self.result, self.traits = head.split(" ")
        self.parameters = parameters.split(",") if parameters else []

    def takes(self, codes: Sequence[str]) -> bool:
        return len(codes) == len(self.parameters) and all(
            [
                given == wanted or (trait == "n" and given == "i8")
                for given, wanted, trait in zip(codes, self.parameters, self.traits, strict=True)
            ]
        )

    def bind(self, types: Sequence[Type] = (), releases_gil: bool = False) -> Any:
        """The entry as a callable; None if a name does not hold what the translation assumed."""
        captures: list[tuple[int, int, Any]] = []
        try:
            if not all([self._holds(captures, *need.split(" ", 2)) for need in self.needs]):
                return None
        except (LookupError, AttributeError, TypeError, ValueError):
            return None
        slots = max([slot + 1 for slot, _, _ in captures], default=0)
        numbers = scalar_numbers(types)
        arguments = self.index, numbers, tuple(captures), slots, self._explain, releases_gil
        return bind(self.function, *arguments)

    def _holds(self, captures: list[Any], path: str, how: str, what: str = "") -> bool:
        value = self._resolve(path)
        if how == "is":
            root, *names = what.split(".")
            return value is follow(ROOTS.get(root) or sys.modules[root], names)
        if how == "kernel":
            callee = python_function(value)
            same_module = callee.__globals__ is self.function.__globals__
            return same_module and callee.__code__.co_firstlineno == int(what)
        if how == "length":
            return len(value) == int(what)
        if how == "value":
            slot, code = what.split(" ")
            frozen = value.copy() if isinstance(value, np.ndarray) else value
            captures.append((int(slot), SCALARS.index(BY_CODE[code.partition("[")[0]]), frozen))
            return typeof(frozen).code == code
        if how == "call":
            slot, parameters, result = what.split(" ")
            captures.append((int(slot), 0, self._link(value, parameters, result)))
            return captures[-1][2] is not None
        if how == "float":
            return isinstance(value, float) and value.hex() == float(what).hex()
        if how == "none":
            return value is None
        expected = what if how == "str" else int(what)
        return isinstance(value, getattr(builtins, how)) and value == expected

    def _link(self, kernel: Any, parameters: str, result: str) -> Any:
        """A kernel of another module. One whose result is used must not write to its arguments."""
        codes = parameters.split(",") if parameters else []
        for entry in entries_of(kernel.py_func):
            is_pure = result == "none" or "w" not in entry.traits
            fits = entry.form != "elements" and entry.result == result and entry.takes(codes)
            is_as_strict = (entry.form == "strict") == (self.form == "strict" and kernel.is_strict)
            if is_pure and fits and is_as_strict and (bound := entry.bind()):
                return bound
        return None

    def _resolve(self, path: str) -> Any:
        name, *rest = path.split(".")
        if name[0] == "^":
            cell = self.function.__closure__[self.function.__code__.co_freevars.index(name[1:])]
            return follow(cell.cell_contents, rest)
        names = self.function.__globals__
        return follow(names[name] if name in names else getattr(builtins, name), rest)

    def _explain(self, text: str, values: list[Any]) -> Any:
        """Makes an exception from the path of its class and its arguments, with U+001F between.

        An argument is `s` and a text, or `v` for the next value; `+` joins it to the one before.
        """
        path, *fields = text.split("\x1f")
        args: list[Any] = []
        for field in fields:
            value = values.pop(0) if field in ("v", "+v") else field.removeprefix("+")[1:]
            args.append(f"{args.pop()}{value}" if field[0] == "+" else value)
        return self._resolve(path)(*args)


def follow(value: Any, names: Sequence[str]) -> Any:
    for name in names:
        value = value[int(name)] if name.isdigit() else getattr(value, name)
    return value


def entries_of(function: Any) -> list[Entry]:
    return [Entry(function, index, text) for index, text in enumerate(entries(function)[1])]


# By the ufunc's `id`, as one takes no attributes before NumPy 2.2; the ufunc is kept with it.
UFUNCS: dict[int, tuple[Any, Any]] = {}


def python_function(kernel: Any) -> Any:
    if isinstance(kernel, np.ufunc):
        return getattr(kernel, "__wrapped__", None) or UFUNCS[id(kernel)][1]
    return getattr(kernel, "py_func", kernel)


def scalar_numbers(types: Sequence[Type]) -> bytes:
    """The `oph_scalar` of each number and array."""
    numbers = b""
    for each in types:
        if isinstance(each, Tuple):
            numbers += scalar_numbers(each.types)
        elif isinstance(each, Array | Number):
            numbers += bytes([SCALARS.index(each.dtype if isinstance(each, Array) else each)])
    return numbers
