"""Three nested loops, of which the innermost can be vector code."""

import numpy as np
from numba import njit


@njit(cache=True)
def product(left, right):
    out = np.zeros((left.shape[0], right.shape[1]))
    for i in range(left.shape[0]):
        for k in range(left.shape[1]):
            factor = left[i, k]
            for j in range(right.shape[1]):
                out[i, j] += factor * right[k, j]
    return out


def inputs() -> tuple:
    return tuple(np.random.default_rng(11).normal(size=(2, 128, 128)))


def run(left, right):
    return product(left, right)


def reference(left, right):
    return np.einsum("ik,kj->ij", left, right)
