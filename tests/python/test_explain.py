"""`ophid explain`, beyond the listings in fixtures/explain."""

import re
import sys
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

import pytest
from harness import REPOSITORY

SCALE = """\
def scale(x: float, log):
    y = x * 0.25
    log(y,
        log.name)
    return y
"""


class Page(HTMLParser):
    """The tags and links of a page, and the text from each line's anchor to the next."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.lines, self.line = set(), [], {}, None
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name == "href"]
        self.line = dict(attributes).get("id", self.line)

    def handle_data(self, data):
        self.lines[self.line] = self.lines.get(self.line, "") + data


def test_page_has_the_c_that_emit_writes_under_each_line(project):
    project.write("m.py", SCALE)
    assert project.ophid("explain", "m.py", "--html", "m.html").stdout == ""
    project.ophid("emit", "m.py", "-o", "c")
    lines = Page(project / "m.html").lines
    rows = re.findall(r"    .*[;}]\n", lines["L2"])
    assert any("oph_multiply" in row for row in rows)
    assert all(row in (project / "c/m.c").read_text() for row in rows)
    assert "oph_multiply" not in lines["L3"]
    assert "on line 3" in lines["L4"]


def test_users_text_stays_text(project):
    code = 'def f(x): return x + "</code></pre><script>alert(1)</script>&amp;{{ 7 * 7 }}"'
    project.write("<img src=x>/m.py", f"{code}\ndef g(): return 1  # \x1b[2J\n")
    project.ophid("explain", "<img src=x>/m.py", "--html", "m.html")
    page = Page(project / "m.html")
    assert not page.tags & {"script", "img", "link"}
    assert code in page.lines["L1"]
    assert "\x1b[2J" not in project.on_terminal("explain", project / "<img src=x>/m.py")


def test_crlf_and_bom_change_nothing(project):
    project.write("m.py", SCALE)
    clean = project.ophid("explain", "m.py").stdout
    project.write("m.py", "\ufeff" + SCALE.replace("\n", "\r\n"))
    assert project.ophid("explain", "m.py").stdout == clean


SHOP = {
    "shop/__init__.py": "",
    "shop/text.py": """\
import enum
import warnings
from xml.etree import ElementTree


class Kind(enum.Enum):
    WORD = 1


def initials(names, hidden, limit=None):
    found = 0
    for name in names:
        if name.startswith(hidden) or name == "":
            continue
        if limit is not None and found > limit:
            break
        found += 1
    return found


def pieces(row, pair, seen):
    for index in range(9):
        head = row[1:]
        left, right = pair
        if index in seen:
            return head, left, right


def annotated(leaf: "Leaf", kind, either):
    node = ElementTree.Element("p")
    for index in range(9):
        leaf.append(index)
        node.append(index)
        if kind == Kind.WORD:
            warnings.warn("a word")
        if isinstance(either, list):
            either.append(index)
""",
    "shop/till.py": """\
from fractions import Fraction


def total(count):
    amount, step = Fraction(0), Fraction(1, 3)
    for index in range(count):
        amount = amount + step
        if index == 0:
            print(amount)
    return amount


def unused(value):
    return value.size + len(value.name)
""",
}


@pytest.fixture
def shop(project):
    for name, text in SHOP.items():
        project.write(name, text)
    return project


def test_all_advice_works_when_it_is_applied(shop):
    done = shop.run(sys.executable, REPOSITORY / "benches/advice.py", "shop", "--sample", "99")
    worked, tried = re.search(r"in all: (\d+) of (\d+)", done.stdout).groups()
    assert worked == tried and int(tried) >= 8, done.stdout


def test_advice_fits_how_a_variable_is_used(shop):
    advice = set(re.findall(r"`(\w+: .*?)`", shop.ophid("explain", "shop/text.py").stdout))
    assert advice >= {"name: str", "names: list", "pair: tuple"}
    assert not {"name: int", "name: list", "kind: int", "kind: str"} & advice
    assert not [it for it in advice if it.startswith(("leaf", "node", "warnings", "either"))]


def test_a_package_gets_a_summary(shop):
    summary = shop.ophid("explain", "shop").stdout
    assert re.search(r"shop/text.py:13: in initials\n.*startswith.*\n.*`name: str`", summary)
    assert re.search(r"\d+  shop/till.py\n", summary) and "amount + step" not in summary
    assert "amount + step" in shop.ophid("explain", "shop", "--lines").stdout


def test_a_profile_puts_the_hottest_generic_line_first(shop):
    shop.ophid("train", "--no-feedback", "shop", "--", "-c", "from shop.till import *; total(3000)")
    for path in "shop", "shop/till.py":
        report = shop.ophid("explain", path, "--profile", "ophid.profile").stdout
        first = report.split("\n\n")[1]
        assert re.match(r" *\d{2,}\.\d% shop/till.py:7: in total \(ran about 2,000 times\)", first)
        assert "apply `+`" in first and "`step` was `fractions.Fraction`" in first
    assert "unused is generic, because it never ran in training" in report
    assert report.endswith(" generic, 2 idle\n")


def test_every_link_of_a_package_s_pages_leads_somewhere(shop):
    shop.ophid("explain", "shop", "--html", "out/100% #1.html")
    pages = {path.resolve(): Page(path) for path in (shop / "out").rglob("*.html")}
    assert len(pages) == 4
    for path, page in pages.items():
        assert page.links
        for link in map(urlsplit, page.links):
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            assert not link.fragment or link.fragment in pages[target].lines
            assert target in pages


def test_errors_leave_files_alone(project):
    source = project.write("m.py", "def f(:\n")
    assert "m.py:1" in project.ophid("explain", "m.py", "--html", "m.html", status=1).stderr
    project.write("m.py", SCALE)
    project.ophid("explain", "m.py", "--html", "m.py", status=2)
    assert source.read_text() == SCALE
    assert project.files() == {"m.py"}
