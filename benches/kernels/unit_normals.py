"""A gufunc with a tiny core, where the cost of each row is what counts."""

import numpy as np
from numba import guvectorize


@guvectorize(["f8[:], f8[:], f8[:]"], "(n),(n)->(n)", cache=True)
def normal(a, b, out):
    x = a[1] * b[2] - a[2] * b[1]
    y = a[2] * b[0] - a[0] * b[2]
    z = a[0] * b[1] - a[1] * b[0]
    scale = 1.0 / np.sqrt(x * x + y * y + z * z)
    out[0], out[1], out[2] = x * scale, y * scale, z * scale


def inputs() -> tuple:
    return tuple(np.random.default_rng(12).normal(size=(2, 50_000, 3)))


def run(a, b):
    return normal(a, b)


def reference(a, b):
    crossed = np.cross(a, b)
    return crossed / np.linalg.norm(crossed, axis=-1, keepdims=True)
