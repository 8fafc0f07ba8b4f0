from __future__ import annotations

from abc import ABC, abstractmethod

from shop.money import ZERO, Money
from shop.stock import Line


class Rule(ABC):
    @abstractmethod
    def discount(self, lines: list[Line]) -> Money: ...


class TagSale(Rule):
    def __init__(self, tag: str, rate: int) -> None:
        self.tag = tag
        self.rate = rate

    def discount(self, lines: list[Line]) -> Money:
        result = ZERO
        for line in lines:
            if self.tag in line.product.tags:
                result += line.total.percent(self.rate)
        return result


class ThreeForTwo(Rule):
    def discount(self, lines: list[Line]) -> Money:
        return sum(
            (line.product.price.times(line.quantity // 3) for line in lines if line.quantity >= 3),
            ZERO,
        )


class BigSpender(Rule):
    def __init__(self, threshold: Money) -> None:
        self.threshold = threshold

    def discount(self, lines: list[Line]) -> Money:
        spent = sum(line.total.cents for line in lines)
        return Money(500) if spent > self.threshold.cents else ZERO
