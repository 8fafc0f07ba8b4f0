# category: collections
"""Myers' difference of two files, hunks, and applying them."""

from __future__ import annotations

from typing import NamedTuple


class Edit(NamedTuple):
    kind: str
    old: int
    new: int
    text: str


def shortest_edit(a: list[str], b: list[str]) -> list[dict[int, int]]:
    n, m = len(a), len(b)
    v = {1: 0}
    trace = []
    for d in range(n + m + 1):
        trace.append(v.copy())
        for k in range(-d, d + 1, 2):
            if k == -d or (k != d and v[k - 1] < v[k + 1]):
                x = v[k + 1]
            else:
                x = v[k - 1] + 1
            y = x - k
            while x < n and y < m and a[x] == b[y]:
                x, y = x + 1, y + 1
            v[k] = x
            if x >= n and y >= m:
                return trace
    raise AssertionError("unreachable")


def diff(a: list[str], b: list[str]) -> list[Edit]:
    x, y = len(a), len(b)
    edits: list[Edit] = []
    for d, v in reversed(list(enumerate(shortest_edit(a, b)))):
        k = x - y
        previous = k + 1 if k == -d or (k != d and v[k - 1] < v[k + 1]) else k - 1
        px = v[previous]
        py = px - previous
        while x > px and y > py:
            x -= 1
            y -= 1
            edits.append(Edit(" ", x, y, a[x]))
        if d > 0:
            edits.append(Edit("+", px, py, b[py]) if x == px else Edit("-", px, py, a[px]))
        x, y = px, py
    edits.reverse()
    return edits


def render(edits: list[Edit], context: int = 2) -> str:
    wanted: set[int] = set()
    for i, edit in enumerate(edits):
        if edit.kind != " ":
            wanted.update(range(max(0, i - context), min(len(edits), i + context + 1)))
    lines = []
    last = -2
    for i in sorted(wanted):
        kind, old, new, text = edits[i]
        if i != last + 1:
            lines.append(f"@@ -{old + 1} +{new + 1} @@")
        lines.append(kind + text)
        last = i
    return "\n".join(lines)


def run() -> int:
    total = 0
    for number in range(12):
        old = [f"line {i * 7 % 311} of section {i // 40}" for i in range(900)]
        new = []
        for i, line in enumerate(old):
            roll = (i * i * 31 + number * 17 + i) % 23
            if roll == 0:
                continue
            new.append(line.upper() if roll == 5 else line)
            if roll == 9:
                new.append("inserted %d" % i)
        edits = diff(old, new)
        assert [e.text for e in edits if e.kind != "-"] == new
        total += len(render(edits))
    return total
