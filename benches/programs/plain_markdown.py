# category: untyped
"""Markdown to HTML, without annotations: blocks, inline marks, tables and a table of contents."""

import re
import zlib

HEADING = re.compile(r"(#{1,6})\s+(.*)")
ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
MARKS = [("**", "strong"), ("*", "em"), ("`", "code")]

CHAPTER = """\
# Chapter {n}: Tides & Currents

The *harbour* office records **{n} readings** a day, and `depth < limit` raises
a warning. See [the tables](tables/{n}.html) for "spring" and *neap* tides.

## Before you sail

- Check the **weather** and the *tide*
- Tell [the office](mailto:office) when you leave
- Carry {n} litres of water

> The sea is **never** the same twice,
> and a chart is only a *guess*.

| Port | High | Low |
| North quay | {n}.2 | 0.4 |
| Old *mole* | 4.{n} | 1.1 |

~~~
if depth < {n} and speed > 3:
    warn("shallow")
~~~

"""


def escape(text):
    return "".join(ESCAPES.get(char, char) for char in text)


def slug(title):
    return "-".join("".join(c for c in word if c.isalnum()) for word in title.lower().split())


def inline(text):
    out = []
    i = 0
    while i < len(text):
        char = text[i]
        if char in "*`":
            for mark, tag in MARKS:
                if text.startswith(mark, i):
                    end = text.find(mark, i + len(mark))
                    if end != -1:
                        inner = text[i + len(mark) : end]
                        out.append(f"<{tag}>{escape(inner) if tag == 'code' else inline(inner)}")
                        out.append(f"</{tag}>")
                        i = end + len(mark)
                        break
            else:
                out.append(char)
                i += 1
        elif char == "[" and "](" in text[i:]:
            label, _, rest = text[i + 1 :].partition("](")
            target = rest[: rest.index(")")]
            out.append(f'<a href="{escape(target)}">{inline(label)}</a>')
            i += len(label) + len(target) + 4
        else:
            out.append(ESCAPES.get(char, char))
            i += 1
    return "".join(out)


class Renderer:
    def __init__(self, text):
        self.lines = text.splitlines()
        self.index = 0
        self.html = []
        self.contents = []

    def take_while(self, wanted):
        taken = []
        while self.index < len(self.lines) and wanted(self.lines[self.index]):
            taken.append(self.lines[self.index])
            self.index += 1
        return taken

    def element(self, tag, body, **attributes):
        extra = "".join(f' {name}="{value}"' for name, value in attributes.items())
        return f"<{tag}{extra}>{body}</{tag}>"

    def table(self):
        rows = []
        for number, line in enumerate(self.take_while(lambda s: s.startswith("|"))):
            tag = "td" if number else "th"
            cells = [self.element(tag, inline(c.strip())) for c in line.strip("|").split("|")]
            rows.append(self.element("tr", "".join(cells)))
        return self.element("table", "\n".join(rows))

    def block(self, line):
        heading = HEADING.match(line)
        if heading:
            self.index += 1
            level, title = len(heading.group(1)), heading.group(2)
            self.contents.append((level, title))
            return self.element(f"h{level}", inline(title), id=slug(title))
        if line.startswith("- "):
            items = self.take_while(lambda s: s.startswith("- "))
            return self.element("ul", "".join(self.element("li", inline(s[2:])) for s in items))
        if line.startswith(">"):
            quoted = [s[1:].lstrip() for s in self.take_while(lambda s: s.startswith(">"))]
            return self.element("blockquote", Renderer("\n".join(quoted)).render())
        if line.startswith("|"):
            return self.table()
        if line == "~~~":
            self.index += 1
            code = self.take_while(lambda s: s != "~~~")
            self.index += 1
            return self.element("pre", escape("\n".join(code)))
        return self.element("p", inline(" ".join(self.take_while(str.strip))))

    def render(self):
        while self.index < len(self.lines):
            line = self.lines[self.index]
            if line.strip():
                self.html.append(self.block(line))
            else:
                self.index += 1
        return "\n".join(self.html)


def run():
    renderer = Renderer("".join(CHAPTER.format(n=n) for n in range(1100)))
    html = renderer.render()
    return len(html), zlib.crc32(html.encode()), len(renderer.contents)
