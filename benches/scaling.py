"""Checks that ten times the input costs at most 15 times the time, memory and C text.

python benches/scaling.py [--ophid target/release/ophid] [SHAPE...]
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ALLOWED_GROWTH = 15
ROUNDS = 5
# A shape that has gone quadratic is stopped, before it takes the machine's memory.
MOST_SECONDS = 10


def repeat(head: str, item: str, tail: str = "") -> Callable[[int], str]:
    """A shape that has `item` many times, with `#` standing for its number."""
    return lambda count: head + "".join(item.replace("#", str(n)) for n in range(count)) + tail


def joined(*shapes: Callable[[int], str]) -> Callable[[int], str]:
    return lambda count: "".join(shape(count) for shape in shapes)


FUNCTION = "def f(x):\n"
TYPED_LOOP = "def f(n: int, x: float) -> float:\n    for i in range(n):\n"
SHAPES = {
    "functions": repeat("", "def f#(a, b=#):\n    return a + b\n"),
    "methods": repeat("class C:\n", "    def f#(self):\n        return self.a#\n"),
    "globals": repeat("", "g# = len('#')\n"),
    "locals": repeat(FUNCTION, "    v# = x(#)\n", "    return locals()\n"),
    "branching-locals": repeat(FUNCTION, "    if x(#):\n        v# = x()\n    x(v#)\n"),
    "generator-locals": repeat(FUNCTION, "    v# = yield x\n"),
    "closures": repeat(FUNCTION, "    v# = lambda: v#\n"),
    "typed-loop": repeat(TYPED_LOOP, "        x = x * 0.5 + (i + #)\n", "    return x\n"),
    "typed-locals": repeat(TYPED_LOOP, "        v# = i + #\n        x += v#\n", "    return x\n"),
    "loops": repeat("def f(n: int, t: int):\n", "    for i in range(n):\n        t += i * #\n"),
    "try-blocks": repeat(
        FUNCTION, "    try:\n        x(#)\n    except OSError as e:\n        x(e)\n"
    ),
    "finally-blocks": repeat(FUNCTION, "    try:\n        x(#)\n    finally:\n        x()\n"),
    "with-blocks": repeat(FUNCTION, "    with x(#) as y:\n        y()\n"),
    "comprehensions": repeat(FUNCTION, "    x([y + # for y in x])\n"),
    "elifs": repeat(FUNCTION + "    if x: pass\n", "    elif x == #:\n        return #\n"),
    "cases": repeat(FUNCTION + "    match x:\n", "        case [#, y]:\n            return y\n"),
    "sum": repeat(FUNCTION + "    return x", " + x * #", "\n"),
    "conditions": repeat(FUNCTION + "    return x", " or x(#)", "\n"),
    "arguments": repeat(FUNCTION + "    return x(", "x(#), ", ")\n"),
    "parameters": repeat("def f(", "p#=#, ", "): pass\n"),
    "keywords": repeat(FUNCTION + "    return x(", "k#=x(#), ", ")\n"),
    "defaults": repeat("def f(", "p#: len(#) = len(#), ", "): pass\n"),
    "unpacking": repeat(FUNCTION + "    ", "v#, ", "= x\n"),
    "swap": joined(repeat(FUNCTION + "    ", "v#, ", "= "), repeat("", "x(#), ", "\n")),
    "captures": repeat(FUNCTION + "    match x:\n        case [", "v#, ", "]: pass\n"),
    "comparisons": repeat(FUNCTION + "    return x", " < x(#)", "\n"),
    "decorators": repeat("", "@len(#)\n", "def f(): pass\n"),
    "handlers": repeat(FUNCTION + "    try: x()\n", "    except x(#): x()\n"),
    "returns": repeat(FUNCTION + "    try:\n", "        if x(#): return\n", "    finally: x()\n"),
    "fields": repeat("class C:\n", "    a#: list[int] = #\n"),
    "classes": repeat("", "class C#:\n    def __init__(self):\n        self.a# = 1\n"),
    "imports": repeat("from m import (", "n#, ", ")\n"),
    "f-string": repeat(FUNCTION + "    return f'", "{x(#)} ", "'\n"),
    "constant-table": repeat("table = {\n", "    #: ('name#', #.5, -#),\n", "}\n"),
    "computed-table": repeat("table = [\n", "    {'id': #, 'row': [len('#')]},\n", "]\n"),
    "powers": repeat(FUNCTION + "    return x", " ** x(#)", "\n"),
    "conditionals": repeat(FUNCTION + "    return ", "x(#) if x() else ", "x\n"),
    "negations": repeat(FUNCTION + "    return ", "-", "x\n"),
    "method-chain": repeat(FUNCTION + "    return x", ".m#(#)", "\n"),
    "adjacent-strings": repeat(FUNCTION + "    return (", "f'{x}' 'w#' ", ")\n"),
    "attribute-targets": repeat(FUNCTION + "    ", "x.a#, ", "= x\n"),
    "global-targets": repeat("", "g#, ", "= len\n"),
    "chained-targets": repeat(FUNCTION + "    ", "x.a# = ", "x()\n"),
    "deletions": repeat(FUNCTION, "    v# = x()\n    if x(): del v#\n"),
    "locals-in-try": repeat(FUNCTION + "    try:\n", "        v# = x(#)\n", "    finally: x()\n"),
    "locals-in-loop": repeat(FUNCTION + "    while x():\n", "        if x(): v# = x(v#)\n"),
    "breaks": repeat(FUNCTION + "    for y in x:\n", "        if y(#): break\n"),
    "alternatives": repeat(FUNCTION + "    match x:\n        case x.a", " | x.a#", ": pass\n"),
    "class-pattern": repeat(FUNCTION + "    match x:\n        case x(", "a#=#, ", "): pass\n"),
    "mapping-pattern": repeat(FUNCTION + "    match x:\n        case {", "#: v#, ", "}: pass\n"),
    "group-handlers": repeat(FUNCTION + "    try: x()\n", "    except* x(#): x()\n"),
    "filters": repeat(FUNCTION + "    return [y for y in x", " if y(#)", "]\n"),
    "awaits": repeat("async " + FUNCTION + "    return x(", "await x(#), ", ")\n"),
    "cells": joined(repeat(FUNCTION, "    v# = x()\n"), repeat("    lambda: (", "v#, ", ")\n")),
    "declarations": repeat(FUNCTION, "    global g#\n    g# = x()\n"),
    "type-parameters": repeat("def f[", "T#: int, ", "](): pass\n"),
    "bases": repeat("class C(", "len(#), ", "): pass\n"),
    "same-name": repeat("", "def f(a):\n    return a + #\n"),
    "call-chain": repeat("def f(a: int): pass\n", "def f#(a: int):\n    return f#0(a) + 1\n"),
    "callers": repeat("def g(a):\n    return a + 1\n", "def f#(a):\n    return g(a) * #\n"),
    "subclasses": repeat(
        "class B:\n    def run(self):\n        return self.m() + self.a\n",
        "class C#(B):\n    def m(self):\n        self.a = #\n        return self.run()\n",
    ),
    "instance-fields": repeat("class C:\n    def __init__(self):\n", "        self.a# = #\n"),
    "constants": repeat("", "K# = #\ndef f#(a: int):\n    return a * K#\n"),
    "kernels": repeat("from ophid import njit\n", "@njit('f8(f8)')\ndef f#(a): return a * #\n"),
    "long-kernel": repeat(
        "from ophid import njit\n@njit('f8(f8[:])')\ndef f(a):\n    t = 0.0\n    for x in a:\n",
        "        v# = x * #\n        t += v#\n",
        "    return t\n",
    ),
}


class Cost(NamedTuple):
    seconds: float
    memory: int
    c_bytes: int


def limit_time() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))


def measure(ophid: str, text: str) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "shape.py")
        source.write_text(text)
        command = [ophid, "emit", "-j1", str(source), "-o", folder]
        process = subprocess.Popen(command, preexec_fn=limit_time)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
        size = source.with_suffix(".c").stat().st_size
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, size)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ophid", default="target/release/ophid")
    parser.add_argument("--size", type=int, default=500, help="of the smaller input")
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), metavar="SHAPE")
    options = parser.parse_args()

    print(f"{'growth of':18}{'time':>8}{'memory':>8}{'C':>8}{'seconds':>10}")
    failed = False
    for name in options.shapes:
        texts = SHAPES[name](options.size), SHAPES[name](options.size * 10)
        try:
            # In turns, so that a change in the machine's speed affects both sizes.
            rounds = [[measure(options.ophid, text) for text in texts] for _ in range(ROUNDS)]
        except subprocess.CalledProcessError as error:
            print(f"{name:18}  ophid ended with status {error.returncode}", flush=True)
            failed = True
            continue
        small, large = map(min, zip(*rounds, strict=True))
        growth = [after / before for before, after in zip(small, large, strict=True)]
        too_steep = max(growth) > ALLOWED_GROWTH
        figures = "".join(f"{factor:8.1f}" for factor in growth)
        print(f"{name:18}{figures}{large.seconds:10.2f}{'  too steep' * too_steep}", flush=True)
        failed |= too_steep
    return failed


if __name__ == "__main__":
    sys.exit(main())
