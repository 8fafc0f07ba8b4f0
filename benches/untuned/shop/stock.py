from __future__ import annotations

from shop.money import Money


class OutOfStock(Exception):
    pass


class Product:
    def __init__(self, sku: str, price: Money, tags: frozenset[str]) -> None:
        self.sku = sku
        self.price = price
        self.tags = tags


class Line:
    def __init__(self, product: Product, quantity: int) -> None:
        self.product = product
        self.quantity = quantity

    @property
    def total(self) -> Money:
        return self.product.price.times(self.quantity)


class Warehouse:
    def __init__(self) -> None:
        self.levels: dict[str, int] = {}

    def restock(self, product: Product, quantity: int) -> None:
        self.levels[product.sku] = self.levels.get(product.sku, 0) + quantity

    def take(self, product: Product, quantity: int) -> Line:
        if self.levels.get(product.sku, 0) < quantity:
            raise OutOfStock(product.sku)
        self.levels[product.sku] -= quantity
        return Line(product, quantity)
