from __future__ import annotations

from shop.money import ZERO, Money
from shop.rules import BigSpender, Rule, TagSale, ThreeForTwo
from shop.stock import Line, OutOfStock, Product, Warehouse

TAGS = ["food", "toys", "books", "garden"]


def price(lines: list[Line], rules: list[Rule]) -> Money:
    total = ZERO
    for line in lines:
        total = total + line.total
    best = max((rule.discount(lines) for rule in rules), key=lambda money: money.cents)
    return total - best


def run() -> tuple[str, int]:
    products = [
        Product(f"P{i:04}", Money(99 + i * 37 % 2000), frozenset(TAGS[i % 4 : i % 4 + 2]))
        for i in range(200)
    ]
    rules: list[Rule] = [
        TagSale("toys", 15),
        TagSale("food", 5),
        ThreeForTwo(),
        BigSpender(Money(20000)),
    ]
    warehouse = Warehouse()
    takings = ZERO
    printed = 0
    for basket in range(4000):
        lines = []
        for n in range(2 + basket % 7):
            product = products[(basket * 13 + n * n * 7) % len(products)]
            try:
                lines.append(warehouse.take(product, 1 + (basket + n) % 5))
            except OutOfStock:
                warehouse.restock(product, 120)
        due = price(lines, rules)
        printed += len(str(due))
        takings += due
    return str(takings), printed
