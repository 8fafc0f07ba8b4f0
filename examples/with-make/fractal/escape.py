"""The arithmetic."""


def escape_time(real: float, imaginary: float, limit: int) -> int:
    """How many steps of z = z*z + c stay within a radius of 2, up to `limit`."""
    x = y = 0.0
    for step in range(limit):
        x, y = x * x - y * y + real, 2.0 * x * y + imaginary
        if x * x + y * y > 4.0:
            return step
    return limit
