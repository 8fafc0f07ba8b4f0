"""The tree of a formula."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable

from sheet.cells import Address, CellError, rectangle

Lookup = Callable[[Address], float]

OPERATORS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    ">": lambda a, b: float(a > b),
}
AGGREGATES: dict[str, Callable[[list[float]], float]] = {
    "SUM": sum,
    "MAX": max,
    "AVERAGE": lambda values: sum(values) / len(values),
}


class Formula(ABC):
    @abstractmethod
    def evaluate(self, lookup: Lookup) -> float: ...

    def inputs(self) -> list[Address]:
        return []


class Number(Formula):
    def __init__(self, value: float) -> None:
        self.value = value

    def evaluate(self, lookup: Lookup) -> float:
        return self.value


class Reference(Formula):
    def __init__(self, address: Address) -> None:
        self.address = address

    def evaluate(self, lookup: Lookup) -> float:
        return lookup(self.address)

    def inputs(self) -> list[Address]:
        return [self.address]


class Binary(Formula):
    def __init__(self, symbol: str, left: Formula, right: Formula) -> None:
        self.symbol = symbol
        self.left = left
        self.right = right

    def evaluate(self, lookup: Lookup) -> float:
        try:
            return OPERATORS[self.symbol](self.left.evaluate(lookup), self.right.evaluate(lookup))
        except ZeroDivisionError:
            raise CellError("#DIV/0!") from None

    def inputs(self) -> list[Address]:
        return self.left.inputs() + self.right.inputs()


class Conditional(Formula):
    def __init__(self, test: Formula, then: Formula, otherwise: Formula) -> None:
        self.test = test
        self.then = then
        self.otherwise = otherwise

    def evaluate(self, lookup: Lookup) -> float:
        return (self.then if self.test.evaluate(lookup) else self.otherwise).evaluate(lookup)

    def inputs(self) -> list[Address]:
        return [*self.test.inputs(), *self.then.inputs(), *self.otherwise.inputs()]


class Aggregate(Formula):
    def __init__(self, name: str, first: Address, last: Address) -> None:
        self.name = name
        self.addresses = rectangle(first, last)

    def evaluate(self, lookup: Lookup) -> float:
        return AGGREGATES[self.name]([lookup(address) for address in self.addresses])

    def inputs(self) -> list[Address]:
        return self.addresses
