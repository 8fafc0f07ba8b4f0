"""Input at the limits in docs/limits.md is translated, and input past them is refused."""

import resource

import pytest


def blocks(header, count):
    return "".join(" " * depth + header + "\n" for depth in range(count)) + " " * count + "pass"


def nested_formats(count):
    return 'f"' + "{a:" * count + "}" * count + '"'


# Each shape, the largest size that is accepted, and the size of a flood.
SHAPES = {
    "parentheses": (lambda n: "(" * n + "a" + ")" * n, 200, 200_000),
    "calls": (lambda n: "a(" * n + ")" * n, 200, 200_000),
    "dicts": (lambda n: "{a:" * n + "a" + "}" * n, 200, 200_000),
    "f-strings": (lambda n: 'f"{' * n + "a" + '}"' * n, 200, 200_000),
    "formats": (nested_formats, 3, 200_000),
    "indents": (lambda n: blocks("if a:", n), 99, 2_000),
    "loops": (lambda n: blocks("while a:", n), 21, 2_000),
    "with items": (lambda n: "with a" + ", a" * (n - 1) + ": pass", 21, 200_000),
    "minuses": (lambda n: "-" * n + "a", 5_999, 200_000),
    "nots": (lambda n: "not " * n + "a", 5_999, 200_000),
    "powers": (lambda n: "a ** " * n + "a", 5_999, 200_000),
    "conditionals": (lambda n: "a if a else " * n + "a", 5_999, 200_000),
    "lambdas": (lambda n: "lambda: " * n + "a", 2_999, 200_000),
    "sum": (lambda n: "a" + " + a" * n, 29_999, 200_000),
    "attributes": (lambda n: "a" + ".a" * n, 29_999, 200_000),
    "for clauses": (lambda n: "[a" + " for a in a" * n + "]", 3_000, 200_000),
    "digits": (lambda n: "9" * n, 4_300, 200_000),
    "targets before a star": (lambda n: "a, " * n + "*a = a", 255, 200_000),
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))


def check(project, text, status):
    project.write("big.py", text + "\n")
    return project.ophid("check", "big.py", status=status, preexec_fn=cap_memory).stderr


@pytest.mark.parametrize("name", SHAPES)
def test_the_limit_is_exact(project, name):
    shape, limit, _ = SHAPES[name]
    check(project, shape(limit), status=0)
    assert "error: too many" in check(project, shape(limit + 1), status=1)


@pytest.mark.parametrize("name", SHAPES)
def test_a_flood_gets_a_short_located_refusal(project, name):
    shape, _, flood = SHAPES[name]
    report = check(project, shape(flood), status=1)
    assert "error: too many" in report
    assert "big.py:" in report
    assert len(report) < 1000


def test_nesting_that_exhausts_the_parser_is_refused(project):
    assert "error: too many nested expressions" in check(project, "lambda:" * 2_000_000 + "a", 1)


def test_a_huge_file_is_refused(project):
    assert "larger than 32 MiB" in check(project, "a = 1\n" * 6_000_000, status=1)


@pytest.mark.parametrize("opening", ["(", "[", "a(", "a[", "{a:", "(a,", "a(a=", "[a for a in "])
def test_an_error_inside_deep_brackets_does_not_backtrack(project, opening):
    closing = {"(": ")", "[": "]", "{": "}"}[next(c for c in opening if c in "([{")]
    assert "big.py:1:" in check(project, opening * 200 + "a a" + closing * 200, status=1)
