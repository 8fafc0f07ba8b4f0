"""Cells, what depends on them, and recalculation of what an edit made stale."""

from collections import defaultdict, deque

from sheet.cells import Address, CellError, parse_address
from sheet.formulas import Formula
from sheet.parsing import parse


class Workbook:
    def __init__(self) -> None:
        self.formulas: dict[Address, Formula] = {}
        self.values: dict[Address, float] = {}
        self.readers: defaultdict[Address, set[Address]] = defaultdict(set)
        self.stale: set[Address] = set()
        self.evaluations = 0

    def enter(self, name: str, text: str) -> None:
        address = parse_address(name)
        if address in self.formulas:
            for source in self.formulas[address].inputs():
                self.readers[source].discard(address)
        formula = self.formulas[address] = parse(text)
        for source in formula.inputs():
            self.readers[source].add(address)
        self.invalidate(address)

    def invalidate(self, start: Address) -> None:
        queue = deque([start])
        while queue:
            address = queue.popleft()
            if address not in self.stale:
                self.stale.add(address)
                self.values.pop(address, None)
                queue.extend(self.readers[address])

    def value(self, address: Address) -> float:
        if address not in self.values:
            formula = self.formulas.get(address)
            if formula is None:
                return 0.0
            self.evaluations += 1
            self.values[address] = formula.evaluate(self.value)
        return self.values[address]

    def recalculate(self) -> int:
        """Returns how many of the stale cells hold an error."""
        errors = 0
        for address in sorted(self.stale):
            try:
                self.value(address)
            except CellError:
                errors += 1
        self.stale.clear()
        return errors
