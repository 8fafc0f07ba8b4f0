"""Suggests the nearest word."""

from spelling.distance import edit_distance


def nearest(word: str, known: list[str]) -> str:
    return min(known, key=lambda candidate: edit_distance(word, candidate))
