"""The kernel decorators. They use a function's native entries where these fit, and else call it."""

from __future__ import annotations

import os

from ophid._dispatcher import Dispatcher
from ophid._engine import thread_limit
from ophid._ufuncs import Factory
from ophid.types import Signature, Type, adopt, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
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
    return lambda function: Factory(function, None, options).make(_signatures(signatures))


def guvectorize(*args: Any, **options: Any) -> Callable[..., Any]:
    """`guvectorize(signatures, layout)` or `guvectorize(layout)`: makes a generalised ufunc."""
    *signatures, layout = (*args, options["signature"]) if "signature" in options else args
    written = _signatures(signatures[0] if signatures else ())
    return lambda function: Factory(function, layout, options).make(written)


def jit(signatures: Any = None, **options: Any) -> Callable[..., Any]:
    """Makes a function of numbers and arrays compute with machine numbers."""
    if _is_function(signatures):
        return Dispatcher(signatures, [], options)
    return lambda function: Dispatcher(function, _signatures(signatures), options)


njit = jit


def _is_function(value: Any) -> bool:
    return callable(value) and not isinstance(value, Type)


def _signatures(written: Any) -> list[Signature]:
    is_one = isinstance(adopt(written), str | Signature) or (
        isinstance(written, tuple) and written and isinstance(adopt(written[0]), Type)
    )
    return [signature(each) for each in ([written] if is_one else written or ())]
