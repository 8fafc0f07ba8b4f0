"""What `import numba` and `import ophid` bind in a compiled module.

A name that is not listed here is taken from the real package, which is imported on demand.
"""

from __future__ import annotations

import sys

from ophid._decorators import (
    TypingError,
    get_num_threads,
    guvectorize,
    jit,
    prange,
    set_num_threads,
    vectorize,
)
from ophid._dispatcher import Dispatcher
from ophid._native import ROOTS
from ophid._ufuncs import Factory
from ophid.types import _NAMES, Type, as_dtype, from_dtype

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MODULES: dict[str, Any] = {}


def _define(name: str, **members: Any) -> Any:
    def from_real_package(member: str) -> Any:
        if member.startswith("__") and member != "__version__":
            raise AttributeError(member)
        return getattr(__import__(name, fromlist=[member]), member)

    module = _MODULES[name] = type(sys)(name)
    vars(module).update(members, __getattr__=from_real_package, __all__=list(members))
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(_MODULES.get(parent) or _define(parent), child, module)
    return module


for _package in ("numba", "ophid"):
    _define(
        _package,
        **{name: value for name, value in _NAMES.items() if name != "bool"},
        vectorize=vectorize,
        guvectorize=guvectorize,
        jit=jit,
        njit=jit,
        prange=prange,
        from_dtype=from_dtype,
        get_num_threads=get_num_threads,
        set_num_threads=set_num_threads,
        TypingError=TypingError,
    )
    _define(f"{_package}.types", **_NAMES, Type=Type)
_define("numba.core.types", **_NAMES, Type=Type)
_define("numba.core.errors", TypingError=TypingError)
_define("numba.core.dispatcher", Dispatcher=Dispatcher)
_define("numba.np.numpy_support", as_dtype=as_dtype, from_dtype=from_dtype)
_define("numba.np.ufunc.gufunc", GUFunc=Factory)
ROOTS["numba"] = _MODULES["numba"]


def find(name: str, wanted: tuple[str, ...] | None) -> Any:
    """What `__import__` would return."""
    if name not in _MODULES:
        real = __import__(name, fromlist=wanted or ())
        if wanted:
            return real
    return _MODULES[name if wanted else name.partition(".")[0]]
