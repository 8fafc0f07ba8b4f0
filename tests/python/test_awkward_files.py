"""Files as people really save them, and as programs generate them, behave as when interpreted."""

import sys

import pytest

PLAIN = '''\
"""A docstring
of two lines, with é."""


def total(items):
    # A comment with an accent: é
    result = 0 + \\
        1
    for item in items:
        if item:
            result += len("""a
b""")

    return result


def line():
    import sys
    return sys._getframe().f_lineno


result = __doc__, total([1, 0, 1]), line()
'''

C_WORDS = (
    "int char double static struct switch default goto void const signed register typedef auto "
    "NULL EOF errno stdin main linux unix assert_ PyObject Py_None self module frame r0 L1 "
    "_Bool __FILE__ __LINE__ defined inline restrict asm bool true"
).split()

C_TEXTS = [
    "??/",
    "??=??(??)??'??<??!??>??-",
    "*/ oops /*",
    "// \\",
    "%s %n %d",
    "{{ x }} {% if %} {# c #}",
    "#include <x>",
    '"quoted"',
    "\N{SNAKE}\u202e\u2028",
]


def declared(encoding, text):
    return f"# -*- coding: {encoding} -*-\nresult = {text!r}\n".encode(encoding)


def c_words():
    names = ", ".join(C_WORDS)
    functions = "".join(f"def {word}({word}): return {word}\n" for word in C_WORDS)
    return (
        f"{functions}def every({names}): return lambda: [{names}]\n"
        f"class char:\n    def int(double): return double.__class__.__name__\n"
        f"result = every(*range({len(C_WORDS)}))(), static(1), NULL(NULL=2), char().int()\n"
    )


def c_texts():
    lines = [f"result.append(({text!r}, {text.encode()!r}))  # {text}\n" for text in C_TEXTS]
    docs = [f"def f():\n    {text!r}\nresult.append(f.__doc__)\n" for text in C_TEXTS]
    return "result = []\n" + "".join(lines + docs)


def elifs(count):
    clauses = "".join(f"    elif x == {n}:\n        return {n * n}\n" for n in range(1, count))
    function = f"def f(x):\n    if not x:\n        return 0\n{clauses}"
    return f"{function}result = f(1), f({count - 1}), f(-1)\n"


def table(count):
    rows = "".join(f"    {n}: ('name{n}', {n}.5, -{n}, [{n}]),\n" for n in range(count))
    return f"result = {{\n{rows}}}\n"


FILES = {
    "plain": PLAIN,
    "bom": "\ufeff" + PLAIN,
    "crlf": PLAIN.replace("\n", "\r\n"),
    "lone_cr": PLAIN.replace("\n", "\r"),
    "tabs": PLAIN.replace("    ", "\t"),
    "tabs_in_one_function": PLAIN.replace("    import", "\timport").replace(
        "    return s", "\treturn s"
    ),
    "form_feeds": PLAIN.replace("\n\n\n", "\n\f\n\n\f"),
    "no_final_newline": PLAIN.rstrip(),
    "comment_at_the_end": PLAIN + "   # the end",
    "latin1": declared("latin-1", "é") + b"result += '\x80\x9f'\n",
    "cp1252": declared("cp1252", "é€"),
    "koi8": declared("koi8-r", "привет"),
    "shift_jis": declared("shift_jis", "表示\N{WAVE DASH}\N{MINUS SIGN}"),
    "gb2312": declared("gb2312", "中文\N{HORIZONTAL BAR}"),
    "coding_on_line_two": b"#!/usr/bin/python\r\n" + declared("iso-8859-15", "€"),
    "nfkc": "ﬁle = 1\nｉｆ = 2\ndef µ(ª): return a\nresult = file, ｉｆ, μ(a=3), µ.__name__\n",
    "données": "def é(): pass\nresult = __name__, é.__module__, é.__qualname__\n",
    "模块": "class 类:\n    def 方法(self): return 1\nresult = __name__, 类().方法()\n",
    "int": c_words(),
    "c_texts": c_texts(),
    "nuls": "result = 'a\\0b', '\\x001', b'\\0\\0011', f'\\0{1}\\0', {'\\0': 1}\n",
    "surrogates": "result = '\\ud800', '\\ud83d\\ude00', f'\\udfff{1}', len('\\ud83d\\ude00')\n",
    "long_strings": f"result = {'aé?' * 70_000!r}, {bytes(range(256)) * 800!r}\n",
    "huge_ints": f"result = {'9' * 4000}, -{'7' * 4000}, hex(0x{'f' * 20_000})\n",
    "table": table(20_000),
    "long_list": f"result = {list(range(-10_000, 10_000))}\n",
    "elifs": elifs(800),
    "long_sum": f"def f(a, b: int): return {'+'.join('ab' * 400)}\nresult = f(0.5, 2)\n",
    "deep_brackets": f"x = 1\nresult = {'[' * 199}x{']' * 199}\n",
}


@pytest.mark.parametrize("name", FILES)
def test_the_result_is_the_interpreters(project, name):
    content = FILES[name]
    (project / f"{name}.py").write_bytes(content.encode() if isinstance(content, str) else content)
    program = f"import importlib; print(ascii(importlib.import_module({name!r}).result))"
    expected = project.run(sys.executable, "-c", program).stdout.strip()
    project.ophid("build", "--inplace", f"{name}.py", env={"CFLAGS": "-O0 -std=c99"})
    assert project.evaluate(name, "ascii(m.result)") == expected
