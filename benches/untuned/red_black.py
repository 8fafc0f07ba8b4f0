# category: objects
"""An ordered map as a left-leaning red-black tree, with range queries."""

from __future__ import annotations

from typing import Iterator, Optional

RED = True
BLACK = False


class Node:
    __slots__ = ("key", "value", "left", "right", "colour", "size")

    def __init__(self, key: int, value: str) -> None:
        self.key = key
        self.value = value
        self.left: Optional[Node] = None
        self.right: Optional[Node] = None
        self.colour = RED
        self.size = 1


def is_red(node: Optional[Node]) -> bool:
    return node is not None and node.colour == RED


def size(node: Optional[Node]) -> int:
    return node.size if node else 0


class OrderedMap:
    def __init__(self) -> None:
        self._root: Optional[Node] = None

    def __len__(self) -> int:
        return size(self._root)

    def __contains__(self, key: int) -> bool:
        try:
            self[key]
        except KeyError:
            return False
        return True

    def __getitem__(self, key: int) -> str:
        node = self._root
        while node is not None:
            if key == node.key:
                return node.value
            node = node.left if key < node.key else node.right
        raise KeyError(key)

    def __setitem__(self, key: int, value: str) -> None:
        self._root = self._put(self._root, key, value)
        self._root.colour = BLACK

    @staticmethod
    def _rotate_left(node: Node) -> Node:
        top = node.right
        assert top is not None
        node.right, top.left = top.left, node
        top.colour, node.colour = node.colour, RED
        top.size = node.size
        node.size = 1 + size(node.left) + size(node.right)
        return top

    @staticmethod
    def _rotate_right(node: Node) -> Node:
        top = node.left
        assert top is not None
        node.left, top.right = top.right, node
        top.colour, node.colour = node.colour, RED
        top.size = node.size
        node.size = 1 + size(node.left) + size(node.right)
        return top

    def _put(self, node: Optional[Node], key: int, value: str) -> Node:
        if node is None:
            return Node(key, value)
        if key < node.key:
            node.left = self._put(node.left, key, value)
        elif key > node.key:
            node.right = self._put(node.right, key, value)
        else:
            node.value = value
        if is_red(node.right) and not is_red(node.left):
            node = self._rotate_left(node)
        if node.left and is_red(node.left) and is_red(node.left.left):
            node = self._rotate_right(node)
        if node.left and node.right and is_red(node.left) and is_red(node.right):
            node.colour = RED
            node.left.colour = node.right.colour = BLACK
        node.size = 1 + size(node.left) + size(node.right)
        return node

    def between(self, low: int, high: int) -> Iterator[tuple[int, str]]:
        yield from self._between(self._root, low, high)

    def _between(self, node: Optional[Node], low: int, high: int) -> Iterator[tuple[int, str]]:
        if node is None:
            return
        if low < node.key:
            yield from self._between(node.left, low, high)
        if low <= node.key <= high:
            yield node.key, node.value
        if node.key < high:
            yield from self._between(node.right, low, high)


def run() -> int:
    tree = OrderedMap()
    total = 0
    for i in range(15000):
        key = i * 7919 % 20011
        if key not in tree:
            tree[key] = str(i)
        if i % 20 == 0:
            total += sum(k + len(v) for k, v in tree.between(key, key + 60))
    return total + len(tree)
