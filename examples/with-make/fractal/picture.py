"""The drawing."""

from fractal.escape import escape_time

SHADES = " .:-=+*#%"


def draw(width: int, height: int, limit: int) -> str:
    rows = []
    for row in range(height):
        line = ""
        for column in range(width):
            steps = escape_time(3.0 * column / width - 2.2, 2.4 * row / height - 1.2, limit)
            line += "@" if steps == limit else SHADES[min(steps // 3, len(SHADES) - 1)]
        rows.append(line.rstrip())
    return "\n".join(rows)
