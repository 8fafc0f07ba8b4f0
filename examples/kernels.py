"""A ufunc and a gufunc. Run it with `ophid run examples/kernels.py`; it needs NumPy."""

import math

import numpy as np
from numpy.typing import NDArray
from ophid import guvectorize, vectorize


@vectorize(["float64(float64, float64)"])
def dew_point(celsius: float, humidity: float) -> float:
    """The Magnus formula; `humidity` is between 0 and 1."""
    if humidity <= 0:
        return math.nan
    saturation = math.log(humidity) + 17.62 * celsius / (243.12 + celsius)
    return 243.12 * saturation / (17.62 - saturation)


@guvectorize(["float64[:], float64, int64[:]"], "(n),()->()", target="parallel")
def longest_spell(values: NDArray[np.float64], limit: float, out: NDArray[np.int64]) -> None:
    """The most values in a row that are above `limit`."""
    out[0] = spell = 0
    for value in values:
        spell = spell + 1 if value > limit else 0
        out[0] = max(out[0], spell)


if __name__ == "__main__":
    hours = np.arange(24 * 365)
    celsius = (
        np.array([[8.0], [16.0], [24.0]]) - 9 * np.cos(hours / 1394) + 4 * np.sin(hours / 3.82)
    )
    print("Longest muggy spells, in hours:", longest_spell(dew_point(celsius, 0.7), 18.0))
