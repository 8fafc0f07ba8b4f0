# category: package
"""Prices baskets under discount rules, and keeps the stock."""

from shop.till import run

__all__ = ["run"]
