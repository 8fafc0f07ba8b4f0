"""`@njit` and `@jit`: chooses native or generic code by the types of the arguments."""

from __future__ import annotations

import functools

import numpy as np

from ophid._engine import dispatch, key
from ophid._generic import as_machine_array, narrow, widen
from ophid._native import entries_of
from ophid._wrapper import Wrapper
from ophid.types import Number, Signature, Tuple, Type, typeof

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


class Dispatcher(Wrapper):
    """What `jit` makes. It chooses how to run once for each list of argument types."""

    def __init__(self, function: Any, signatures: list[Signature], options: dict[str, Any]) -> None:
        super().__init__(function)
        self.signatures, self.targetoptions = signatures, options
        self.is_strict = options.get("error_model") != "numpy"
        code = self.py_func.__code__
        self._names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        self._count = -1 if code.co_kwonlyargcount else code.co_argcount
        self._is_generic = bool(code.co_flags & 0x0C or options.get("forceobj"))  # * or **
        self._calls: dict[bytes | None, Any] = {}
        # What `dispatch` looks in, which takes every argument for a positional one.
        self._positional_calls = {} if code.co_kwonlyargcount else self._calls

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    __call__ = dispatch

    def _call(self, /, *args: Any, **keywords: Any) -> Any:
        if self._is_generic:
            return self.py_func(*args, **keywords)
        if keywords or len(args) != self._count:
            args = self._complete(args, keywords)
        types = key(args)
        call = self._calls.get(types)
        if call is None:
            call = self._choose([typeof(each) for each in args])
            if types is not None:
                call = self._calls.setdefault(types, call)
        return call(*args)

    def _complete(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        function = self.py_func
        positional = self._names[: function.__code__.co_argcount]
        defaults = zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False)
        values = {**dict(defaults), **(function.__kwdefaults__ or {}), **keywords}
        rest = self._names[len(args) :]
        if len(args) > len(positional) or not keywords.keys() <= set(rest) <= values.keys():
            function(*args, **keywords)  # raises the TypeError that says what is wrong
        return (*args, *[values[name] for name in rest])

    def _choose(self, given: list[Type]) -> Any:
        chosen = self._declared(given) if self.signatures else Signature(None, tuple(given))
        call = self._native(chosen.args, given, chosen.return_type)
        if call is not None:
            return call
        wide, is_narrow = self._widened(chosen.args)
        call = self._native(wide, given, chosen.return_type) or self._generic(chosen)
        if not any(is_narrow):
            return call
        return lambda *args: call(
            *[widen(np.asarray(it))[()] if is_narrow[at] else it for at, it in enumerate(args)]
        )

    def _declared(self, given: list[Type]) -> Signature:
        for casting in ("equiv", "safe", "unsafe"):
            for each in self.signatures:
                if _fits(Tuple(given), Tuple(each.args), casting):
                    return each
        raise TypeError(f"No matching definition for argument type(s) {str(given)[1:-1]}")

    def _native(self, types: Sequence[Type], given: list[Type], result: Type | None) -> Any:
        wanted = "strict" if self.is_strict else "lenient"
        threads = "parallel" if self.targetoptions.get("parallel") else "serial"
        for entry in sorted(entries_of(self.py_func), key=lambda it: it.threads != threads):
            if entry.form != wanted or not entry.takes([each.code for each in types]):
                continue
            written = [it for it, trait in zip(given, entry.traits, strict=True) if trait == "w"]
            if all(map(_is_mutable, written)) and (result is None or result.code == entry.result):
                if call := entry.bind(types, bool(self.targetoptions.get("nogil"))):
                    return call
        return None

    def _generic(self, chosen: Signature) -> Any:
        self._report_generic(chosen.args)
        count = self.py_func.__code__.co_argcount

        def call(*args: Any) -> Any:
            values = list(map(self._argument, args, chosen.args))
            keywords = dict(zip(self._names[count:], values[count:], strict=True))
            pairs = zip(values, args, strict=True)
            originals = {id(view): it for view, it in pairs if isinstance(it, np.ndarray)}
            with np.errstate(all="ignore"):
                result = self.py_func(*values[:count], **keywords)
                return narrow(result, chosen.return_type, originals)

        return call

    def _argument(self, value: Any, of: Type) -> Any:
        if not isinstance(of, Number):
            return as_machine_array(value)
        value = widen(of(value))
        # Only Python's own floats raise ZeroDivisionError, and only NumPy's integers wrap.
        return value.item() if self.is_strict and of.code in ("b1", "f8", "c16") else value


def _is_mutable(of: Type) -> bool:
    return (
        all(map(_is_mutable, of.types)) if isinstance(of, Tuple) else getattr(of, "mutable", True)
    )


def _fits(given: Type, wanted: Type, casting: Any) -> bool:
    if isinstance(given, Number) and isinstance(wanted, Number):
        loses_a_part = given.code[0] == "c" != wanted.code[0]
        return not loses_a_part and bool(np.can_cast(given.dtype, wanted.dtype, casting))
    if isinstance(given, Tuple) and isinstance(wanted, Tuple):
        fitting = map(_fits, given.types, wanted.types, [casting] * len(given.types))
        return len(given.types) == len(wanted.types) and all(fitting)
    layouts = "A", getattr(given, "layout", "A")
    return wanted.code == "?" or (
        given.code == wanted.code and getattr(wanted, "layout", "A") in layouts
    )
