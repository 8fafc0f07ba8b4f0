"""Dynamic programming on integers: a table whose cells depend on their neighbours."""

import numpy as np
from numba import njit


@njit("int64[:](uint8[:], uint8[:])", cache=True)
def distances(word, other):
    table = np.empty((len(word) + 1, len(other) + 1), dtype=np.int64)
    table[0] = np.arange(len(other) + 1)
    for i in range(1, len(word) + 1):
        table[i, 0] = i
        for j in range(1, len(other) + 1):
            swap = table[i - 1, j - 1] + (word[i - 1] != other[j - 1])
            table[i, j] = min(swap, table[i - 1, j] + 1, table[i, j - 1] + 1)
    return table[-1].copy()


def inputs() -> tuple:
    return tuple(np.random.default_rng(9).integers(0, 4, (2, 300), dtype=np.uint8))


def run(word, other):
    return distances(word, other)


def reference(word, other):
    columns = np.arange(len(other) + 1)
    row = columns
    for i, letter in enumerate(word, 1):
        best = np.r_[i, np.minimum(row[:-1] + (other != letter), row[1:] + 1)]
        row = np.minimum.accumulate(best - columns) + columns
    return row
