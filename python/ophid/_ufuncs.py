"""`@vectorize` and `@guvectorize`: gives each signature a native or a generic loop."""

from __future__ import annotations

import numpy as np

from ophid._engine import ufunc
from ophid._generic import element_loop, row_loop, widen, widening_loop
from ophid._native import BY_CODE, UFUNCS, entries_of, scalar_numbers
from ophid._wrapper import Wrapper
from ophid.types import Array, Number, Signature, Type, from_dtype

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


class Factory(Wrapper):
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

    def _widening(self, wanted: Signature) -> Any:
        """A gufunc's loop that runs the native code for wider integers."""
        types, is_narrow = self._widened(wanted.args)
        wide = Signature(None, tuple(types))
        if self.signature is None or not any(is_narrow) or not self._native(wide):
            return None
        return scalar_numbers(wanted.args), widening_loop(self._ufunc([wide]), is_narrow)

    def _generic(self, wanted: Signature) -> Any:
        self._report_generic(wanted.args)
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
        loops = tuple(
            [self._native(it) or self._widening(it) or self._generic(it) for it in signatures]
        )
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
