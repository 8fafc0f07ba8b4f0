# category: text
"""Builds a Huffman code for a text, packs the bits and unpacks them again."""

from __future__ import annotations

import heapq
from collections import Counter


class Node:
    def __init__(
        self, weight: int, symbol: str | None, left: Node | None = None, right: Node | None = None
    ) -> None:
        self.weight = weight
        self.symbol = symbol
        self.left = left
        self.right = right

    def __lt__(self, other: Node) -> bool:
        return self.weight < other.weight


class BitWriter:
    def __init__(self) -> None:
        self.data = bytearray()
        self.pending = 0
        self.count = 0

    def write(self, bits: int, width: int) -> None:
        self.pending = (self.pending << width) | bits
        self.count += width
        while self.count >= 8:
            self.count -= 8
            self.data.append((self.pending >> self.count) & 0xFF)
        self.pending &= (1 << self.count) - 1

    def finish(self) -> bytes:
        if self.count:
            self.write(0, 8 - self.count)
        return bytes(self.data)


def build_tree(text: str) -> Node:
    heap = [Node(count, symbol) for symbol, count in sorted(Counter(text).items())]
    heapq.heapify(heap)
    while len(heap) > 1:
        a = heapq.heappop(heap)
        b = heapq.heappop(heap)
        heapq.heappush(heap, Node(a.weight + b.weight, None, a, b))
    return heap[0]


def assign(node: Node | None, bits: int, width: int, table: dict[str, tuple[int, int]]) -> None:
    if node is None:
        return
    if node.symbol is not None:
        table[node.symbol] = (bits, width)
    assign(node.left, bits * 2, width + 1, table)
    assign(node.right, bits * 2 + 1, width + 1, table)


def encode(text: str, root: Node) -> bytes:
    table: dict[str, tuple[int, int]] = {}
    assign(root, 0, 0, table)
    writer = BitWriter()
    for char in text:
        writer.write(*table[char])
    return writer.finish()


def decode(data: bytes, root: Node, length: int) -> str:
    out: list[str] = []
    node = root
    for byte in data:
        for shift in range(7, -1, -1):
            child = node.right if byte >> shift & 1 else node.left
            assert child is not None
            node = child
            if node.symbol is not None:
                out.append(node.symbol)
                node = root
    return "".join(out[:length])


def run() -> int:
    words = "the of and a to in is you that it he was for on are as with his they I".split()
    words += ["Zebra", "quickly,", "jumps!"]
    seed, total = 7, 0
    for _ in range(12):
        parts = []
        for _ in range(3000):
            seed = (seed * 1103515245 + 12345) % 2147483648
            parts.append(words[(seed >> 8) % len(words)])
        text = " ".join(parts)
        root = build_tree(text)
        packed = encode(text, root)
        assert decode(packed, root, len(text)) == text
        total += len(packed)
    return total
