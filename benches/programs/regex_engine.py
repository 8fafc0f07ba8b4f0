# category: text
"""A regular-expression engine: a recursive-descent parser, an NFA, and a search over log lines."""

from __future__ import annotations

import random
from dataclasses import dataclass, field

PATTERNS = [
    r"(GET|POST) /api/[a-z]+/[0-9]+",
    r"[0-9]+\.[0-9]+\.0\.[0-9]+ ",
    r"user=[a-z]+(_[a-z]+)?@(mail|work)",
    r" (4|5)[0-9][0-9] .*ms",
]


@dataclass(eq=False)
class State:
    accepts: frozenset[str] | None = None
    wildcard: bool = False
    following: list[State] = field(default_factory=list)

    def consumes(self) -> bool:
        return self.wildcard or self.accepts is not None


class Parser:
    """Each method returns the entry and the exit state of a fragment."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.position = 0

    def peek(self) -> str:
        return self.pattern[self.position : self.position + 1]

    def take(self) -> str:
        char = self.peek()
        self.position += 1
        return char

    def alternation(self) -> tuple[State, State]:
        start, end = State(), State()
        while True:
            first, last = self.sequence()
            start.following.append(first)
            last.following.append(end)
            if self.peek() != "|":
                return start, end
            self.take()

    def sequence(self) -> tuple[State, State]:
        start = end = State()
        while self.peek() not in ("", "|", ")"):
            first, last = self.repetition()
            end.following.append(first)
            end = last
        return start, end

    def repetition(self) -> tuple[State, State]:
        first, last = self.atom()
        if self.peek() not in ("*", "+", "?"):
            return first, last
        operator = self.take()
        start, end = State(following=[first]), State()
        last.following.append(end)
        if operator != "+":
            start.following.append(end)
        if operator != "?":
            last.following.append(first)
        return start, end

    def atom(self) -> tuple[State, State]:
        char = self.take()
        if char == "(":
            fragment = self.alternation()
            if self.take() != ")":
                raise ValueError(f"unclosed group in {self.pattern!r}")
            return fragment
        end = State()
        if char == ".":
            return State(wildcard=True, following=[end]), end
        if char == "[":
            return State(self.character_class(), following=[end]), end
        if char == "\\":
            char = self.take()
        return State(frozenset(char), following=[end]), end

    def character_class(self) -> frozenset[str]:
        members: set[str] = set()
        while (low := self.take()) != "]":
            high = low
            if self.peek() == "-":
                self.take()
                high = self.take()
            members.update(chr(code) for code in range(ord(low), ord(high) + 1))
        return frozenset(members)


class Regex:
    def __init__(self, pattern: str) -> None:
        self.start, self.final = Parser(pattern).alternation()

    def _enter(self, state: State, active: list[State], seen: set[State]) -> None:
        if state in seen:
            return
        seen.add(state)
        if state.consumes():
            active.append(state)
        else:
            for successor in state.following:
                self._enter(successor, active, seen)

    def search(self, text: str) -> int | None:
        """Where the earliest match ends."""
        active: list[State] = []
        self._enter(self.start, active, set())
        for index, char in enumerate(text):
            upcoming: list[State] = []
            seen: set[State] = set()
            for state in active:
                if state.wildcard or (state.accepts is not None and char in state.accepts):
                    self._enter(state.following[0], upcoming, seen)
            if self.final in seen:
                return index + 1
            self._enter(self.start, upcoming, seen)
            active = upcoming
        return None


def log_lines(count: int) -> list[str]:
    rng = random.Random(7)
    lines = []
    for _ in range(count):
        address = ".".join(str(rng.randrange(limit)) for limit in (256, 256, 3, 256))
        verb = rng.choice(["GET", "POST", "PUT"])
        path = rng.choice(["/api/orders/", "/api/users/", "/static/"]) + str(rng.randrange(9999))
        user = rng.choice(["ann@mail", "bo_li@work", "x9@home"])
        status = rng.choice([200, 200, 301, 404, 500])
        lines.append(f"{address} {verb} {path} user={user} {status} {rng.randrange(900)}ms")
    return lines


def run() -> list[tuple[int, int]]:
    lines = log_lines(550)
    results = []
    for pattern in PATTERNS:
        regex = Regex(pattern)
        ends = [end for line in lines if (end := regex.search(line)) is not None]
        results.append((len(ends), sum(ends)))
    return results
