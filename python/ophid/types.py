"""The types that a kernel's signature is written with: `float64`, `int32[:, ::1]`, `void(...)`."""

from __future__ import annotations

import numpy as np

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Type:
    """`code` is how generated C spells the type. Calling a type makes a signature."""

    def __init__(self, name: str, code: str) -> None:
        self.name = name
        self.code = code

    def __repr__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __call__(self, *args: Any) -> Any:
        return Signature(self, args)


class Number(Type):
    """Calling it with a number casts that. NumPy takes it as a dtype."""

    def __init__(self, code: str) -> None:
        self._dtype = np.dtype(code)
        self.bitwidth = 8 * self._dtype.itemsize
        super().__init__(self._dtype.type.__name__.rstrip("_"), code)

    @property
    def dtype(self) -> Any:
        return self._dtype

    def __call__(self, *args: Any) -> Any:
        if args and not isinstance(args[0], Type):
            return np.asarray(args[0]).astype(self._dtype)[()]
        return Signature(self, args)

    def __getitem__(self, axes: Any) -> Array:
        axes = axes if isinstance(axes, tuple) else (axes,)
        return Array(self, len(axes), "C" if axes[-1].step else "F" if axes[0].step else "A")


class Array(Type):
    def __init__(self, dtype: Number, ndim: int, layout: str, readonly: bool = False) -> None:
        self.dtype, self.ndim, self.layout, self.mutable = dtype, ndim, layout, not readonly
        super().__init__(f"array({dtype}, {ndim}d, {layout})", f"{dtype.code}[{ndim}]")


class Tuple(Type):
    def __init__(self, types: Any) -> None:
        self.types = tuple(types)
        super().__init__(f"Tuple{self.types}", f"({';'.join([it.code for it in self.types])})")


def UniTuple(dtype: Type, count: int) -> Tuple:
    return Tuple([dtype] * count)


class Signature:
    """`return_type` is None if it is to be inferred."""

    def __init__(self, return_type: Type | None, args: tuple[Type, ...]) -> None:
        self.return_type, self.args = return_type, args

    def __repr__(self) -> str:
        return f"{self.args} -> {self.return_type}"


# In the order of `oph_scalar` in the runtime.
SCALARS = [Number(code) for code in "b1 i1 u1 i2 u2 i4 u4 i8 u8 f4 f8 c8 c16".split()]
b1, i1, u1, i2, u2, i4, u4, i8, u8, f4, f8, c8, c16 = SCALARS
boolean, int8, uint8, int16, uint16, int32, uint32, int64, uint64 = SCALARS[:9]
float32, float64, complex64, complex128 = SCALARS[9:]
bool_, intc, uintc, int_, intp, uint, uintp, double = b1, i4, u4, i8, i8, u8, u8, f8
void = none = Type("none", "none")
pyobject = Type("pyobject", "?")

_BY_DTYPE = {scalar.dtype: scalar for scalar in SCALARS}
_PYTHON = {bool: b1, float: f8, complex: c16, type(None): none}


def from_dtype(dtype: Any) -> Number:
    try:
        return _BY_DTYPE[np.dtype(dtype)]
    except KeyError:
        raise TypeError(f"kernels do not support the dtype {dtype}") from None


def as_dtype(scalar: Any) -> Any:
    """Takes a dtype too, which is what `getattr(of, "dtype", of)` gives for a number's type."""
    return np.dtype(adopt(scalar))


def adopt(value: Any) -> Any:
    """The counterpart of a type or a signature of the real Numba's; anything else as it is."""
    if not type(value).__module__.startswith("numba."):
        return value
    if hasattr(value, "return_type"):
        return Signature(adopt(value.return_type), tuple(map(adopt, value.args)))
    if hasattr(value, "layout"):
        return Array(adopt(value.dtype), value.ndim, value.layout, not value.mutable)
    return _NAMES.get(str(value), value)


def typeof(value: Any) -> Type:
    """The type of an argument; `pyobject` for what native code cannot take."""
    if isinstance(value, np.ndarray | np.generic):
        element, flags = _BY_DTYPE.get(value.dtype), value.flags
        if element is None or not flags.aligned:
            return pyobject
        layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
        return Array(element, value.ndim, layout, not flags.writeable) if value.ndim else element
    if isinstance(value, tuple):
        return Tuple(map(typeof, value))
    if isinstance(value, int) and not isinstance(value, bool):
        return i8 if -(2**63) <= value < 2**63 else u8 if 0 <= value < 2**64 else pyobject
    return _PYTHON.get(type(value), pyobject)


def signature(written: Any) -> Signature:
    """From a signature, the types of the arguments, or the text of either."""
    if isinstance(written, str):
        text = written
        for mark in "()[],":
            text = text.replace(mark, f" {mark} ")
        try:
            parsed = _parse_items([")", *text.split()[::-1]])
        except (LookupError, TypeError, AttributeError, ValueError):
            raise TypeError(f"cannot read the signature {written!r}") from None
        written = parsed[0] if len(parsed) == 1 else parsed
    written = adopt(written)
    if isinstance(written, Signature):
        return written
    args = tuple(map(adopt, written)) if isinstance(written, tuple | list) else (written,)
    if not all([isinstance(each, Type) for each in args]):
        raise TypeError(f"{written!r} is not a signature")
    return Signature(None, args)


def _parse_items(tokens: list[str]) -> tuple[Any, ...]:
    """Reads up to a closing bracket. The next token is the last of the list."""
    items: list[Any] = []
    while (token := tokens.pop()) not in ")]":
        if token == ",":
            continue
        item: Any
        if token in "([":
            item = _parse_items(tokens)
        elif token[0] == ":":
            item = slice(None, None, token[2:] or None)
        elif token.isdigit():
            item = int(token)
        else:
            item = token[1:-1] if token[0] in "'\"" else _NAMES[token.rpartition(".")[2]]
        while tokens[-1] in "([":
            item = (
                item(*_parse_items(tokens)) if tokens.pop() == "(" else item[_parse_items(tokens)]
            )
        items.append(item)
    return tuple(items)


_NAMES: dict[str, Any] = {name: it for name, it in globals().items() if isinstance(it, Type)}
_NAMES.update(Array=Array, Tuple=Tuple, UniTuple=UniTuple, bool=b1)
