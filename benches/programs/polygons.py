# category: numeric
"""Plane geometry on NamedTuples: convex hulls, clipping, areas and point-in-polygon tests."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Point(NamedTuple):
    x: float
    y: float


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


def bounds(points: Sequence[Point]) -> Box:
    xs = [p.x for p in points]
    ys = [p.y for p in points]
    return Box(min(xs), min(ys), max(xs), max(ys))


def turn(origin: Point, a: Point, b: Point) -> float:
    """Positive if `b` lies to the left of the line from `origin` to `a`."""
    return (a.x - origin.x) * (b.y - origin.y) - (a.y - origin.y) * (b.x - origin.x)


def edges(polygon: list[Point]) -> Iterator[tuple[Point, Point]]:
    for i, point in enumerate(polygon):
        yield point, polygon[(i + 1) % len(polygon)]


def convex_hull(points: list[Point]) -> list[Point]:
    def half(ordered: list[Point]) -> list[Point]:
        chain: list[Point] = []
        for point in ordered:
            while len(chain) >= 2 and turn(chain[-2], chain[-1], point) <= 0:
                chain.pop()
            chain.append(point)
        return chain[:-1]

    ordered = sorted(points)
    return half(ordered) + half(ordered[::-1])


def area(polygon: list[Point]) -> float:
    return abs(sum(a.x * b.y - b.x * a.y for a, b in edges(polygon))) / 2


def perimeter(polygon: list[Point]) -> float:
    return sum(math.hypot(b.x - a.x, b.y - a.y) for a, b in edges(polygon))


def contains(polygon: list[Point], box: Box, point: Point) -> bool:
    x, y = point
    if not (box.left <= x <= box.right and box.bottom <= y <= box.top):
        return False
    inside = False
    for a, b in edges(polygon):
        if (a.y > y) != (b.y > y) and x < a.x + (y - a.y) * (b.x - a.x) / (b.y - a.y):
            inside = not inside
    return inside


def clip(subject: list[Point], window: list[Point]) -> list[Point]:
    for start, end in edges(window):
        kept = []
        for a, b in edges(subject):
            side_a, side_b = turn(start, end, a), turn(start, end, b)
            if side_a >= 0:
                kept.append(a)
            if side_a * side_b < 0:
                t = side_a / (side_a - side_b)
                kept.append(Point(x=a.x + t * (b.x - a.x), y=a.y + t * (b.y - a.y)))
        subject = kept
    return subject


def cloud(seed: int, count: int) -> list[Point]:
    centre = Point(3 * math.sin(seed * 1.7), 3 * math.cos(seed * 2.3))
    points = []
    for i in range(count):
        angle = i * 2.399963 + seed
        radius = 2.5 * math.sqrt((i * 37 + seed * 11) % 101 / 101)
        points.append(
            Point(centre.x + radius * math.cos(angle), centre.y + radius * math.sin(angle))
        )
    return points


def run() -> tuple[float, float, int]:
    hulls = [convex_hull(cloud(seed, 300)) for seed in range(30)]
    overlap = sum(area(clip(a, b)) for i, a in enumerate(hulls) for b in hulls[:i])
    probes = cloud(99, 800)
    covered = 0
    for hull in hulls:
        box = bounds(hull)
        covered += sum(contains(hull, box, probe) for probe in probes)
    return round(overlap, 6), round(sum(map(perimeter, hulls)), 6), covered
