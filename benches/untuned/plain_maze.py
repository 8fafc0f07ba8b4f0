# category: untyped
"""Digs a maze with union-find and solves it with A* and a flood fill."""

import heapq
from collections import deque

STEPS = [(0, 1), (1, 0), (0, -1), (-1, 0)]


class DisjointSets:
    def __init__(self, count):
        self.parent = list(range(count))
        self.rank = [0] * count

    def find(self, x):
        while self.parent[x] != x:
            self.parent[x] = self.parent[self.parent[x]]
            x = self.parent[x]
        return x

    def union(self, a, b):
        a, b = self.find(a), self.find(b)
        if a == b:
            return False
        if self.rank[a] < self.rank[b]:
            a, b = b, a
        self.parent[b] = a
        self.rank[a] += self.rank[a] == self.rank[b]
        return True


def dig(size):
    grid = [["#"] * (2 * size + 1) for _ in range(2 * size + 1)]
    walls = [
        (r, c, dr, dc)
        for r in range(size)
        for c in range(size)
        for dr, dc in STEPS[:2]
        if r + dr < size and c + dc < size
    ]
    seed = 5
    for i in range(len(walls) - 1, 0, -1):
        seed = (seed * 1664525 + 1013904223) & 0xFFFFFFFF
        j = seed % (i + 1)
        walls[i], walls[j] = walls[j], walls[i]
    sets = DisjointSets(size * size)
    for r, c, dr, dc in walls:
        if sets.union(r * size + c, (r + dr) * size + c + dc) or (r * c) % 19 == 3:
            for k in range(3):
                grid[2 * r + 1 + k * dr][2 * c + 1 + k * dc] = "."
    return ["".join(row) for row in grid]


def neighbours(grid, cell):
    r, c = cell
    for dr, dc in STEPS:
        if grid[r + dr][c + dc] != "#":
            yield r + dr, c + dc


def a_star(grid, start, goal):
    def estimate(cell):
        return abs(cell[0] - goal[0]) + abs(cell[1] - goal[1])

    frontier = [(estimate(start), 0, start)]
    best = {start: 0}
    while frontier:
        _, cost, cell = heapq.heappop(frontier)
        if cell == goal:
            return cost
        for other in neighbours(grid, cell):
            if cost + 1 < best.get(other, float("inf")):
                best[other] = cost + 1
                heapq.heappush(frontier, (cost + 1 + estimate(other), cost + 1, other))
    return None


def flood(grid, start):
    seen = {start}
    queue = deque([(start, 0)])
    depth = 0
    while queue:
        cell, depth = queue.popleft()
        for other in neighbours(grid, cell):
            if other not in seen:
                seen.add(other)
                queue.append((other, depth + 1))
    return depth


def run():
    size = 110
    grid = dig(size)
    return a_star(grid, (1, 1), (2 * size - 1, 2 * size - 1)), flood(grid, (size + 1, size + 1))
