"""A gufunc whose indices come from the data, so that their checks cannot leave the loop."""

import numpy as np
from numba import guvectorize


@guvectorize(["f8[:], i8[:], f8[:], f8[:]"], "(n),(n),(g)->(g)", cache=True)
def means(values, labels, prior, out):
    counts = np.ones(len(out), dtype=np.int64)
    out[:] = prior
    for value, label in zip(values, labels):  # noqa: B905
        if not np.isnan(value):
            out[label] += value
            counts[label] += 1
    out /= counts


def inputs() -> tuple:
    rng = np.random.default_rng(10)
    values = rng.normal(size=(100, 2000))
    values[rng.random(values.shape) < 0.01] = np.nan
    return values, rng.integers(0, 50, 2000), rng.normal(size=50)


def run(values, labels, prior):
    return means(values, labels, prior)


def reference(values, labels, prior):
    members = (labels[:, None] == np.arange(len(prior))).astype(float)
    return (np.nan_to_num(values) @ members + prior) / (~np.isnan(values) @ members + 1)
