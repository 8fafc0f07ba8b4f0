"""From the text of a cell to its formula."""

import re

from sheet.cells import parse_address
from sheet.formulas import AGGREGATES, Aggregate, Binary, Conditional, Formula, Number, Reference

TOKEN = re.compile(r"[A-Z]+\d*|[\d.]+|\S")
PRECEDENCE = {">": 1, "+": 2, "-": 2, "*": 3, "/": 3}


class Parser:
    def __init__(self, text: str) -> None:
        self.tokens: list[str] = TOKEN.findall(text)[::-1]

    def expect(self, token: str) -> None:
        if not self.tokens or self.tokens.pop() != token:
            raise SyntaxError(f"expected {token!r}")

    def expression(self, floor: int = 0) -> Formula:
        left = self.operand()
        while self.tokens and PRECEDENCE.get(self.tokens[-1], 0) > floor:
            symbol = self.tokens.pop()
            left = Binary(symbol, left, self.expression(PRECEDENCE[symbol]))
        return left

    def before(self, closer: str) -> Formula:
        inner = self.expression()
        self.expect(closer)
        return inner

    def operand(self) -> Formula:
        token = self.tokens.pop()
        if token == "(":
            return self.before(")")
        if token == "IF":
            self.expect("(")
            return Conditional(self.before(","), self.before(","), self.before(")"))
        if token in AGGREGATES:
            self.expect("(")
            first = parse_address(self.tokens.pop())
            self.expect(":")
            last = parse_address(self.tokens.pop())
            self.expect(")")
            return Aggregate(token, first, last)
        return Reference(parse_address(token)) if token[0].isalpha() else Number(float(token))


def parse(text: str) -> Formula:
    return Parser(text[1:]).expression() if text.startswith("=") else Number(float(text))
