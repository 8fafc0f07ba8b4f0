"""Addresses of cells, and the error that a cell can hold."""

from __future__ import annotations

from typing import NamedTuple


class CellError(Exception):
    pass


def column_number(letters: str) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


class Address(NamedTuple):
    column: int
    row: int


def parse_address(text: str) -> Address:
    letters = text.rstrip("0123456789")
    return Address(column_number(letters), int(text[len(letters) :]))


def rectangle(first: Address, last: Address) -> list[Address]:
    return [
        Address(column, row)
        for column in range(first.column, last.column + 1)
        for row in range(first.row, last.row + 1)
    ]
