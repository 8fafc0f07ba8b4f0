"""The kernel decorators. They use a function's native entries where these fit, and else call it."""

from __future__ import annotations

import functools
import os
import sys

import numpy as np

from ophid._engine import entries, key, thread_limit, ufunc
from ophid._generic import element_loop, narrow, row_loop, widen
from ophid._native import BY_CODE, UFUNCS, entries_of, python_function, scalar_numbers
from ophid.types import Array, Number, Signature, Tuple, Type, from_dtype, signature, typeof

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

prange = range


class TypingError(TypeError):
    """For code that catches Numba's. A kernel that cannot be typed runs generic code instead."""


def get_num_threads() -> int:
    return thread_limit(None)


def set_num_threads(count: int) -> None:
    if count < 1:
        raise ValueError(f"the number of threads must be at least 1, not {count}")
    thread_limit(count)


def _default_thread_count() -> int:
    asked = os.environ.get("OPHID_NUM_THREADS")
    if not asked:
        cores = getattr(os, "sched_getaffinity", None)
        return len(cores(0)) if cores else os.cpu_count() or 1
    if not asked.isdecimal() or int(asked) < 1:
        raise ValueError(f"OPHID_NUM_THREADS must be a positive integer, not {asked!r}")
    return int(asked)


set_num_threads(_default_thread_count())


def vectorize(signatures: Any = (), **options: Any) -> Callable[..., Any]:
    """Makes a NumPy ufunc from a function of numbers."""
    if _is_function(signatures):
        made: Callable[..., Any] = vectorize(**options)(signatures)
        return made
    return lambda function: _Factory(function, None, options).make(_signatures(signatures))


def guvectorize(*args: Any, **options: Any) -> Callable[..., Any]:
    """`guvectorize(signatures, layout)` or `guvectorize(layout)`: makes a generalised ufunc."""
    *signatures, layout = (*args, options["signature"]) if "signature" in options else args
    written = _signatures(signatures[0] if signatures else ())
    return lambda function: _Factory(function, layout, options).make(written)


def jit(signatures: Any = None, **options: Any) -> Callable[..., Any]:
    """Makes a function of numbers and arrays compute with machine numbers."""
    if _is_function(signatures):
        return Dispatcher(signatures, [], options)
    return lambda function: Dispatcher(function, _signatures(signatures), options)


njit = jit


def _is_function(value: Any) -> bool:
    return callable(value) and not isinstance(value, Type)


def _signatures(written: Any) -> list[Signature]:
    is_one = isinstance(written, str | Signature) or (
        isinstance(written, tuple) and written and isinstance(written[0], Type)
    )
    return [signature(each) for each in ([written] if is_one else written or ())]


def _report_generic(function: Any, types: Sequence[Type]) -> None:
    if logging := sys.modules.get("logging"):
        logging.getLogger("ophid").debug("%r runs as generic code for %s", function, types)


class _Wrapper:
    """Stands for its function: in introspection, and when it is pickled by name."""

    __qualname__: str

    def __init__(self, function: Any) -> None:
        self.py_func = python_function(function)
        functools.update_wrapper(self, self.py_func)  # type: ignore[arg-type]

    def __reduce__(self) -> str:
        return self.__qualname__

    def __repr__(self) -> str:
        return f"<kernel {self.__qualname__}>"


class Dispatcher(_Wrapper):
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

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if self._is_generic:
            return self.py_func(*args, **keywords)
        if keywords or len(args) != self._count:
            args = self._complete(args, keywords)
        types = key(args)
        call = self._calls.get(types)
        if call is None:
            call = self._choose([typeof(each) for each in args])
            if types is not None:
                self._calls[types] = call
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
        # Narrow integers are widened as they are read, so one copy of the code serves them all.
        ranks = entries(self.py_func)[0].ljust(len(given), "0")
        is_narrow = [
            each.code[0] in "iu" and each.code[1] != "8" and rank == str(getattr(each, "ndim", 0))
            for each, rank in zip(chosen.args, ranks, strict=True)
        ]
        pairs = list(zip(chosen.args, is_narrow, strict=True))
        wide = [_widened(each) if flag else each for each, flag in pairs]
        call = self._native(chosen.args, given, chosen.return_type)
        if call is not None:
            return call
        call = self._native(wide, given, chosen.return_type) or self._generic(chosen)
        if not any(is_narrow):
            return call
        return lambda *args: call(
            *[widen(np.asarray(it))[()] if pairs[at][1] else it for at, it in enumerate(args)]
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
        _report_generic(self.py_func, chosen.args)
        count = self.py_func.__code__.co_argcount

        def call(*args: Any) -> Any:
            values = list(map(self._argument, args, chosen.args))
            keywords = dict(zip(self._names[count:], values[count:], strict=True))
            with np.errstate(all="ignore"):
                return narrow(self.py_func(*values[:count], **keywords), chosen.return_type)

        return call

    def _argument(self, value: Any, of: Type) -> Any:
        if not isinstance(of, Number):
            return value
        value = widen(of(value))
        # Only Python's own floats raise ZeroDivisionError, and only NumPy's integers wrap.
        return value.item() if self.is_strict and of.code in ("b1", "f8", "c16") else value


def _widened(of: Type) -> Type:
    element = BY_CODE[of.code[0] + "8"]
    return Array(element, of.ndim, "A") if isinstance(of, Array) else element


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


class _Factory(_Wrapper):
    """Makes ufuncs of one function. Where there is no signature it is itself the kernel, and
    makes one for each list of dtypes that it is called with."""

    def __init__(self, function: Any, layout: str | None, options: dict[str, Any]) -> None:
        super().__init__(function)
        self.signature, self._options = layout, options
        self._made: dict[tuple[Type, ...], Any] = {}
        self._has_objects = bool(options.get("forceobj"))
        self._entries = [] if self._has_objects else entries_of(self.py_func)
        if options.get("target", "cpu") not in ("cpu", "parallel"):
            raise ValueError(f"unsupported target {options['target']!r}")
        if layout is None:
            self.nin, self.nout = self.py_func.__code__.co_argcount, 1
        else:
            self.nin, self.nout = [side.count("(") for side in layout.partition("->")[::2]]
            groups = [group.partition(")")[0].strip() for group in layout.split("(")[1:]]
            self._ranks = [group.count(",") + 1 if group else 0 for group in groups]

    def make(self, signatures: list[Signature]) -> Any:
        if not signatures and self.signature is None:
            # The first entry for each list of types has the result that the body gives.
            first = {
                tuple(it.parameters): it for it in self._entries[::-1] if it.form == "elements"
            }
            guesses = sorted(first, key=lambda codes: [list(BY_CODE).index(it) for it in codes])
            signatures = [
                Signature(None, tuple([BY_CODE[it] for it in codes])) for codes in guesses
            ]
            if not all([self._native(each) for each in signatures]):
                return self
        if not signatures:
            return self
        made = self._ufunc(signatures)
        try:
            made.__module__, made.__qualname__ = self.__module__, self.__qualname__
            made.__wrapped__ = self.py_func
        except AttributeError:
            UFUNCS[id(made)] = made, self.py_func
        return made

    def _native(self, wanted: Signature) -> Any:
        """A loop's types and its bound entry."""
        form = "elements" if self.signature is None else "lenient"
        for entry in self._entries:
            if entry.form != form or not entry.takes([each.code for each in wanted.args]):
                continue
            if self.signature is not None:
                types, is_right = wanted.args, entry.result == "none"
            else:
                types = (*wanted.args, BY_CODE[entry.result])
                is_right = wanted.return_type in (None, types[-1])
            if is_right and (bound := entry.bind()):
                return scalar_numbers(types), bound
        return None

    def _generic(self, wanted: Signature) -> Any:
        _report_generic(self.py_func, wanted.args)
        if self.signature is not None:
            loop = row_loop(self.py_func, wanted.args, self._has_objects)
            return scalar_numbers(wanted.args), loop
        result: Any = wanted.return_type or self._result_for([each(1) for each in wanted.args])
        loop = element_loop(self.py_func, result, self._has_objects)
        return scalar_numbers((*wanted.args, result)), loop

    def _result_for(self, args: list[Any]) -> Number:
        """With nothing to infer a result's type from, one result tells it."""
        with np.errstate(all="ignore"):
            result = np.asarray(self.py_func(*map(widen, args))).dtype
        floats = [each.dtype for each in args if each.dtype.kind == "f"]
        return from_dtype(np.result_type(*floats) if floats and result.kind == "i" else result)

    def _ufunc(self, signatures: list[Signature]) -> Any:
        names, layout = self.py_func.__code__.co_varnames, self.signature
        for each in signatures:
            self._check(each.args, names)
        loops = tuple([self._native(each) or self._generic(each) for each in signatures])
        identity = self._options.get("identity")
        is_reorderable = identity == "reorderable"
        written = self._options.get("writable_args", ())
        writable = tuple([names.index(it) if isinstance(it, str) else it for it in written])
        if not all([0 <= at < self.nin for at in writable]):
            raise ValueError("writable_args must name inputs")
        is_parallel = self._options.get("target") == "parallel"
        name, identity = self.py_func.__name__, None if is_reorderable else identity
        shape = layout, self.nin, self.nout
        return ufunc(
            name, self.__doc__, *shape, loops, identity, is_reorderable, writable, is_parallel
        )

    def _check(self, types: Sequence[Type], names: Sequence[str]) -> None:
        cores = [0] * self.nin if self.signature is None else self._ranks
        if len(types) != len(cores):
            raise TypeError(f"{self.__qualname__} needs {len(cores)} types, not {types}")
        for at, (each, core) in enumerate(zip(types, cores, strict=True)):
            is_number = isinstance(each, Number) and core == 0 and at < self.nin
            if not (is_number or self.signature and getattr(each, "ndim", 0) == max(core, 1)):
                name = names[at] if at < len(names) else at
                raise TypeError(f"the argument {name} of {self.__qualname__} cannot be {each}")

    def _for(self, operands: Sequence[Any]) -> Any:
        arrays = [each if hasattr(each, "dtype") else np.asarray(each) for each in operands]
        types: tuple[Any, ...] = tuple([from_dtype(each.dtype) for each in arrays])
        if types not in self._made:
            self._made[types] = self._ufunc([self._infer(types, arrays)])
        return self._made[types]

    def _infer(self, elements: Sequence[Number], arrays: Sequence[Any]) -> Signature:
        if self.signature is None:
            wanted = Signature(None, tuple(elements))
            if not self._native(wanted) and all([getattr(each, "size", 0) for each in arrays]):
                wanted.return_type = self._result_for([np.ravel(each)[0] for each in arrays])
            return wanted
        if len(elements) != len(self._ranks):
            raise TypeError(f"{self.__qualname__} has no signature, so it needs its outputs passed")
        types: list[Type] = []
        for at, (element, core) in enumerate(zip(elements, self._ranks, strict=True)):
            # An input of no dimensions is an array of one element if the function indexes it.
            is_indexed = any([it.parameters[at].endswith("]") for it in self._entries])
            is_array = core or at >= self.nin or is_indexed
            types.append(Array(element, max(core, 1), "A") if is_array else element)
        return Signature(None, tuple(types))

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        out = keywords.get("out", ())
        operands = (*args, *(out if isinstance(out, tuple) else (out,)))
        return self._for(operands if self.signature else args[: self.nin])(*args, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name not in ("reduce", "accumulate", "reduceat", "outer", "at"):
            raise AttributeError(f"a kernel without signatures has no attribute {name!r}")

        def method(*args: Any, **keywords: Any) -> Any:
            operands = {"outer": args, "at": args[::2]}.get(name, (args[0], args[0]))
            return getattr(self._for(operands), name)(*args, **keywords)

        return method
