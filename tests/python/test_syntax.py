"""The parser reads the standard library, and gives expressions the shape that CPython does."""

import ast
import sysconfig
from pathlib import Path

LIBRARY = Path(sysconfig.get_path("stdlib"))
NOT_IN_ANNOTATIONS = (ast.Yield, ast.YieldFrom, ast.Await, ast.NamedExpr, ast.Starred)

RARE_EXPRESSIONS = r"""
-a ** -b ** c, (-a) ** b, (a ** b) ** c, a - (b - c), a - b - c, ~(a | b) ^ c & d << e
not a == b, (not a) == b, a < b is not c not in d, (a < b) < c, a or b and c, (a or b) or c
a if b else c if d else e, (a if b else c) if d else e, (lambda: a)(), lambda: (b := 1)
lambda a, /, b=1, *c, d, e=2, **f: a, lambda *, a: a, lambda *a: a, lambda **a: a
a[:], a[::], a[b:c:d, ...], a[b,], a[()], a[*b], a[*b or c, d], a[(b, c):]
a(b for b in c), a((b for b in c), d), a(*b or c, d=e, *f, **g or h), {**a, b: c}, {*a}, [*a, b]
[a for a, in b if c if d for [e, *f] in (g or h)], {a: b for a in (c if d else e)}
1 .real, 1.0.real, 0x_ff, 0o17, 0b1_0, 1_0.0_1, 1e16, 1e15, 1e-4, 1e-5, 1e999, .5j, 1e22j, 00
'a' "b", u'a', "it's", '"', '\'"', '\0\x7f\xa0\xad\u0301\ud800\N{SNAKE}\101', r'\n', b'\xff\'' b''
f'{a!r:>{b}} {{}} {c=} {d = !s} {e=:.2f}' 'x', f'{ {a} }', f'{(lambda: 1)}', rf'\{a}', f'{a,}'
""".strip().split("\n")


def library_expressions(module):
    """The value of each assignment and `return` that is allowed as an annotation."""
    text = (LIBRARY / f"{module}.py").read_text("utf-8")
    lines = text.encode().split(b"\n")
    for statement in ast.walk(ast.parse(text)):
        if isinstance(statement, ast.Assign | ast.Return) and (value := statement.value):
            if not any(isinstance(node, NOT_IN_ANNOTATIONS) for node in ast.walk(value)):
                *whole, last = lines[value.lineno - 1 : value.end_lineno]
                yield b"\n".join([*whole, last[: value.end_col_offset]])[
                    value.col_offset :
                ].decode()


def test_the_standard_library_is_accepted(project):
    project.ophid("check", *sorted(LIBRARY.glob("*.py")))


def test_expressions_are_spelled_as_the_interpreter_spells_them(project):
    """The text of a postponed annotation shows precedence, structure and the value of literals."""
    modules = ["_pydecimal", "statistics", "dataclasses", "tokenize"]
    expressions = RARE_EXPRESSIONS + [text for m in modules for text in library_expressions(m)]
    lines = [f"v{number}: ({text})\n" for number, text in enumerate(expressions)]
    source = "from __future__ import annotations\n" + "".join(lines)
    namespace = {}
    exec(source, namespace)

    project.write("shapes.py", source)
    project.ophid("build", "--inplace", "shapes.py")
    compiled = ast.literal_eval(project.evaluate("shapes", "ascii(m.__annotations__)"))
    assert len(compiled) > 1000
    assert compiled == namespace["__annotations__"]
