"""`ophid explain`, beyond the listings in fixtures/explain."""

import re
from html.parser import HTMLParser

import pytest

SCALE = """\
def scale(x: float, log):
    y = x * 0.25
    log(y,
        log.name)
    return y
"""


class Page(HTMLParser):
    """The tags of a page, and the text from each line's anchor to the next."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.lines, self.line = set(), {}, None
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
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


@pytest.mark.parametrize("statement", ["x[0]", "x[1:]", "a, b = x", "for a in x: pass", "1 in x"])
def test_each_suggested_annotation_helps(project, statement):
    def explain(parameter):
        loop = f"def f({parameter}):\n    for i in range(9):\n        {statement}\n"
        project.write("m.py", loop)
        return project.ophid("explain", "m.py").stdout

    suggestions = re.findall(r"`(x: .*?)`", explain("x"))
    assert suggestions
    for suggestion in suggestions:
        assert explain(suggestion).endswith(" 0 generic\n"), suggestion


def test_errors_leave_files_alone(project):
    source = project.write("m.py", "def f(:\n")
    assert "m.py:1" in project.ophid("explain", "m.py", "--html", "m.html", status=1).stderr
    project.write("m.py", SCALE)
    project.ophid("explain", "m.py", "--html", "m.py", status=2)
    assert source.read_text() == SCALE
    assert project.files() == {"m.py"}
