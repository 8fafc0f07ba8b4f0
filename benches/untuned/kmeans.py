# category: numeric
"""Clusters points with k-means, and scores the result by the nearest neighbours."""

import math
from typing import List, Sequence, Tuple

Vector = List[float]


def distance(a: Sequence[float], b: Sequence[float]) -> float:
    return math.sqrt(sum((x - y) ** 2 for x, y in zip(a, b)))


def mean(vectors: List[Vector]) -> Vector:
    return [sum(column) / len(vectors) for column in zip(*vectors)]


def nearest(point: Vector, centres: List[Vector]) -> int:
    return min(range(len(centres)), key=lambda i: distance(point, centres[i]))


def cluster(points: List[Vector], k: int, rounds: int) -> Tuple[List[Vector], List[int]]:
    centres = [list(p) for p in points[:k]]
    labels: List[int] = []
    for _ in range(rounds):
        labels = [nearest(p, centres) for p in points]
        for c in range(k):
            members = [p for p, label in zip(points, labels) if label == c]
            if members:
                centres[c] = mean(members)
    return centres, labels


def agreement(points: List[Vector], labels: List[int], sample: int) -> int:
    hits = 0
    for i in range(sample):
        ranked = sorted((distance(points[i], p), j) for j, p in enumerate(points) if j != i)
        votes = [labels[j] for _, j in ranked[:5]]
        hits += max(set(votes), key=votes.count) == labels[i]
    return hits


def run() -> Tuple[int, float]:
    points = [
        [math.sin(i * (d + 1) * 0.37) + (i % 6) * ((d + i) % 3) for d in range(6)]
        for i in range(900)
    ]
    centres, labels = cluster(points, 8, 8)
    return agreement(points, labels, 30), round(sum(map(sum, centres)), 6)
