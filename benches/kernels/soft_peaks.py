"""Whole-array expressions on slices, in a helper: the log-sum-exp of each row."""

import numpy as np
from numba import njit


@njit(cache=True)
def soft_peak(row):
    peak = row.max()
    return peak + np.log(np.sum(np.exp(row - peak)))


@njit(cache=True)
def soft_peaks(scores):
    out = np.empty(len(scores))
    for i in range(len(scores)):
        out[i] = soft_peak(scores[i, :])
    return out


def inputs() -> tuple:
    return (np.random.default_rng(13).normal(size=(1000, 100)),)


def run(scores):
    return soft_peaks(scores)


def reference(scores):
    peaks = scores.max(axis=1)
    return peaks + np.log(np.exp(scores - peaks[:, None]).sum(axis=1))
