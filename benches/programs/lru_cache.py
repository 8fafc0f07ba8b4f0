# category: objects
"""A two-level cache with expiry: generic LRU maps over doubly linked lists."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Entry(Generic[K, V]):
    def __init__(self, key: K, value: V, expires: int) -> None:
        self.key = key
        self.value = value
        self.expires = expires
        self.newer: Entry[K, V] | None = None
        self.older: Entry[K, V] | None = None


class LruCache(Generic[K, V]):
    def __init__(
        self, capacity: int, *, lifetime: int, on_evict: Callable[[K, V, int], None] | None = None
    ) -> None:
        self.capacity = capacity
        self.lifetime = lifetime
        self.on_evict = on_evict
        self.hits = 0
        self.misses = 0
        self._entries: dict[K, Entry[K, V]] = {}
        self._newest: Entry[K, V] | None = None
        self._oldest: Entry[K, V] | None = None

    def __len__(self) -> int:
        return len(self._entries)

    def keys(self) -> Iterator[K]:
        entry = self._newest
        while entry is not None:
            yield entry.key
            entry = entry.older

    def _unlink(self, entry: Entry[K, V]) -> None:
        if entry.newer is not None:
            entry.newer.older = entry.older
        else:
            self._newest = entry.older
        if entry.older is not None:
            entry.older.newer = entry.newer
        else:
            self._oldest = entry.newer
        entry.newer = entry.older = None

    def _link(self, entry: Entry[K, V]) -> None:
        entry.older = self._newest
        if self._newest is not None:
            self._newest.newer = entry
        self._newest = entry
        if self._oldest is None:
            self._oldest = entry

    def get(self, key: K, now: int) -> V | None:
        entry = self._entries.get(key)
        if entry is None:
            self.misses += 1
            return None
        self._unlink(entry)
        if entry.expires <= now:
            del self._entries[key]
            self.misses += 1
            return None
        self._link(entry)
        self.hits += 1
        return entry.value

    def put(self, key: K, value: V, now: int) -> None:
        if key in self._entries:
            self._unlink(self._entries.pop(key))
        elif len(self) >= self.capacity:
            victim = self._oldest
            assert victim is not None
            self._unlink(victim)
            del self._entries[victim.key]
            if self.on_evict:
                self.on_evict(victim.key, victim.value, now)
        entry = Entry(key, value, now + self.lifetime)
        self._entries[key] = entry
        self._link(entry)


def requests(count: int) -> Iterator[str]:
    """Paths of which a few are popular and most are rare."""
    state = 2024
    for _ in range(count):
        state = state * 48271 % 2147483647
        yield f"/item/{int(4000 * (state / 2147483647) ** 4)}"


def run() -> tuple[int, int, int, int, list[str]]:
    disk: LruCache[str, str] = LruCache(1500, lifetime=20_000)
    memory: LruCache[str, str] = LruCache(200, lifetime=2_000, on_evict=disk.put)
    served = 0
    for now, path in enumerate(requests(60_000)):
        page = memory.get(path, now)
        if page is None:
            page = disk.get(path, now) or f"<h1>{path.upper()}</h1>"
            memory.put(path, page, now)
        served += len(page)
    return served, memory.hits, disk.hits, disk.misses, list(memory.keys())[:3]
