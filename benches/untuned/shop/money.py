from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Money:
    cents: int
    currency: str = "EUR"

    def __add__(self, other: Money) -> Money:
        if self.currency != other.currency:
            raise ValueError("currencies differ")
        return Money(self.cents + other.cents, self.currency)

    def __sub__(self, other: Money) -> Money:
        return self + other.times(-1)

    def times(self, count: int) -> Money:
        return Money(self.cents * count, self.currency)

    def percent(self, rate: int) -> Money:
        return Money((self.cents * rate + 50) // 100, self.currency)

    def __str__(self) -> str:
        return f"{self.cents // 100}.{self.cents % 100:02d} {self.currency}"


ZERO = Money(0)
