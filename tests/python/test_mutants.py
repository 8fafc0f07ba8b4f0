"""ophid and `compile()` agree on which files are Python, and on where the others go wrong.

The files are statements from the standard library, each with one random slip of the hand.
$MUTANTS and $SEED make a longer or a different run.
"""

import ast
import os
import random
import re
import sys
import sysconfig
import warnings
from pathlib import Path

LIBRARY = Path(sysconfig.get_path("stdlib"))
MODULES = "ast asyncio/tasks contextlib dataclasses enum functools statistics traceback typing"
INSERTIONS = [
    *'( ) [ ] { } , : ; . = == := * ** - @ -> ! " \' \\ # | / f" _ x 1 None'.split(),
    *"if else for in not lambda yield await async return break as from import".split(),
    *"def class del global nonlocal case match type".split(),
    *["\n", " ", "\t", "\n    "],
]


def statements():
    for module in MODULES.split():
        text = (LIBRARY / f"{module}.py").read_text("utf-8")
        lines = text.split("\n")
        for node in ast.parse(text).body:
            if 1 < node.end_lineno - node.lineno < 40:
                whole = "\n".join(lines[node.lineno - 1 : node.end_lineno])
                yield re.sub(r'(?s)""".*?"""', '"""Text."""', whole) + "\nend = 1\n"


def mutate(text, chance):
    by_line = chance.random() < 0.2
    pieces = text.splitlines(keepends=True) if by_line else re.findall(r"\w+|\s+|.", text)
    at, other = chance.randrange(len(pieces)), chance.randrange(len(pieces))
    new = pieces[other] if by_line else chance.choice(INSERTIONS)
    match chance.randrange(4):
        case 0:
            del pieces[at]
        case 1:
            pieces[at] = new
        case 2:
            pieces.insert(at, new if by_line else f" {new} ")
        case 3:
            pieces[at], pieces[other] = pieces[other], pieces[at]
    return "".join(pieces)


def refused_line(text):
    """The line at which the interpreter refuses the text, or None."""
    with warnings.catch_warnings(action="ignore"):
        try:
            compile(text, "<mutant>", "exec", dont_inherit=True)
        except SyntaxError as error:
            return error.lineno
    return None


def needs_a_newer_python(project, name):
    """ophid accepts the syntax of every Python, and leaves this refusal to the C compiler."""
    return "or later is needed for" in project.ophid("build", name, status=None).stderr


def test_mutated_files_get_the_verdict_of_the_interpreter(project):
    chance, originals = random.Random(int(os.environ.get("SEED", 1))), list(statements())
    count = int(os.environ.get("MUTANTS", 3000))
    mutants = {f"m/m{n}.py": mutate(chance.choice(originals), chance) for n in range(count)}
    for name, text in mutants.items():
        project.write(name, text)

    errors = [m for m in project.messages("check", "m", status=1) if m["type"] == "error"]
    ours = {error["file"]: error["start"]["line"] for error in errors}
    theirs = {name: line for name, text in mutants.items() if (line := refused_line(text))}
    assert 0.5 * count < len(theirs) < 0.9 * count

    assert [mutants[name] for name in ours.keys() - theirs.keys()] == []
    accepted = theirs.keys() - ours.keys()
    assert [mutants[name] for name in accepted if not needs_a_newer_python(project, name)] == []

    # A slip can make two errors, and versions of CPython differ on which they report.
    moved = [mutants[name] for name, line in ours.items() if line != theirs[name]]
    print(f"{len(moved)} of {len(theirs)} refusals are on another line")
    # 3.11 also places an error in an f-string after the string, unlike its successors.
    allowed = 0.003 if sys.version_info >= (3, 12) else 0.008
    assert len(moved) < allowed * len(theirs), moved
