# category: objects
"""A discrete-event simulation of the lifts in a building."""

from __future__ import annotations

import heapq
from collections import defaultdict, deque
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Callable


class Direction(Enum):
    UP = auto()
    DOWN = auto()
    IDLE = auto()


@dataclass
class Rider:
    origin: int
    target: int
    arrived: float
    boarded: float | None = None


@dataclass(order=True)
class Event:
    time: float
    serial: int
    action: Callable[[], None] = field(compare=False)


class Clock:
    def __init__(self) -> None:
        self.now = 0.0
        self.queue: list[Event] = []
        self.serial = 0

    def after(self, delay: float, action: Callable[[], None]) -> None:
        self.serial += 1
        heapq.heappush(self.queue, Event(self.now + delay, self.serial, action))

    def run(self, until: float) -> None:
        while self.queue and self.now < until:
            event = heapq.heappop(self.queue)
            self.now = event.time
            event.action()


class Lift:
    def __init__(self, building: Building) -> None:
        self.building = building
        self.floor = 0
        self.direction = Direction.IDLE
        self.riders: list[Rider] = []
        self.stops: set[int] = set()

    def cost(self, floor: int) -> int:
        distance = abs(floor - self.floor)
        if (
            self.direction is Direction.UP
            and floor < self.floor
            or self.direction is Direction.DOWN
            and floor > self.floor
        ):
            distance += 10
        return distance + len(self.riders)

    def request(self, floor: int) -> None:
        self.stops.add(floor)
        if self.direction == Direction.IDLE:
            self.direction = Direction.UP
            self.building.clock.after(0.5, self.step)

    def step(self) -> None:
        clock = self.building.clock
        delay = 1.0
        if self.floor in self.stops:
            self.stops.discard(self.floor)
            delay += 2.0
            for rider in [r for r in self.riders if r.target == self.floor]:
                self.building.times.append(clock.now - rider.arrived)
            self.riders = [r for r in self.riders if r.target != self.floor]
            waiting = self.building.waiting[self.floor]
            while waiting:
                rider = waiting.popleft()
                rider.boarded = clock.now
                self.riders.append(rider)
                self.stops.add(rider.target)
        if not self.stops:
            self.direction = Direction.IDLE
            return
        above = any(stop > self.floor for stop in self.stops)
        below = any(stop < self.floor for stop in self.stops)
        if above and (self.direction is Direction.UP or not below):
            self.direction = Direction.UP
            self.floor += 1
        elif below:
            self.direction = Direction.DOWN
            self.floor -= 1
        clock.after(delay, self.step)


class Building:
    def __init__(self, floors: int, lifts: int) -> None:
        self.clock = Clock()
        self.floors = floors
        self.lifts = [Lift(self) for _ in range(lifts)]
        self.waiting: defaultdict[int, deque[Rider]] = defaultdict(deque)
        self.times: list[float] = []
        self.seed = 42

    def random(self, bound: int) -> int:
        self.seed = self.seed * 48271 % 2147483647
        return self.seed % bound

    def arrive(self) -> None:
        origin = self.random(self.floors)
        target = (origin + 1 + self.random(self.floors - 1)) % self.floors
        self.waiting[origin].append(Rider(origin, target, self.clock.now))
        min(self.lifts, key=lambda lift: lift.cost(origin)).request(origin)
        self.clock.after(0.5 + self.random(40) / 10, self.arrive)


def run() -> tuple[int, float]:
    building = Building(25, 6)
    building.arrive()
    building.clock.run(9000.0)
    return len(building.times), round(sum(building.times) / len(building.times), 6)
