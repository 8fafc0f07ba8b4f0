"""Random typed functions that use `fixtures/generated/prelude.py`.

A template is Python text in which `<sort>` stands for a random expression of that sort. Nothing may
grow without bound: loops burn fuel, and products and texts are cut short.
"""

import re

SIGNATURE = (
    "a: int, x: float, s: str, items: list[int], reals: list[float], table: dict[int, int], "
    "data: bytearray, v: Vec"
)
OPENING = """\
fuel = 14
b = 5; c = 70000; y = 0.25; t = "k"; w = v; o = None; p = None; r = Row(1); q = (1, 0.5)
g = Bag(2); z = 1 - 2j; spare: list[int] = []; span = range(1, 4)
queue: deque[int] = deque(items, 5)
words: list[str] = [s + "!", s + "?"]; seen: set[int] = {1}; grid: dict[tuple[int, int], int] = {}
"""
RESULTS = """a, b, c, x, y, t, w, words, seen, grid; a, b, c, y, r, q, o, p; b, y; c; <float>;
    <vec>; effect(late); o; g, spare; z, y; queue"""
# Each function has a small one beside it to inline, which may use only these of its variables.
HELPER_SIGNATURE = "b: int, c, y: float, w: Vec, o, items: list[int]"
BEYOND_HELPER = (
    r"\b([agxstvprqz]|spare|span|reals|table|data|words|seen|grid|queue|fuel|late|HELPER)\b"
)

# For each sort, the leaves and then the other forms, separated by semicolons.
EXPRESSIONS = {
    "i": ("a; b; c", "b"),
    "f": ("x; y", "y"),
    "int": (
        "a; b; c; b; c; 1; 2; -3; 1000; SCALE; counter; v.n; w.n; 4611686018427387904",
        """(<int> + <int>); (<int> - <int>); (<int> * 1000003); (<int> // 3); (<int> % 7);
        (<int> // (<int> | 1)); (~<int> % <int>); (<int> * <int> % 1000000007); (<int> ^ <int>);
        (<int> & <int>); (<int> >> (<int> & 63)); (<int> << 9); (-<int>); (~<int>);
        ((<int> * 6364136223846793005 + <int>) & MASK); ((<int> << 13 ^ <int>) & 0xFFFFFFFF);
        ((<int> - <int>) % 2**64); ((<int> % 9) ** 3); abs(<int> - 1); min(<int>, <int>);
        max(<int>, <int>); (<int> if <bool> else <int>); (<int> or <int>); len(items); len(<str>);
        items[<index>]; items[<index>]; data[<index>]; table[<int> & 3]; table.get(<int>, <int>);
        grid.get((<i>, 1), 0); ord(<char>); int(<float> % 1e6); math.floor(<float>); int(<bool>);
        twice(<int>); twice(<int>, more=<int>); checked(<int>); digits(<int>); lied_int(<int>);
        store(items, <int>); <vec>.scaled(<int>); <vec>.size; <vec>.n; <record>.n; <pair>[0];
        sum(k + 1 for k in items); len([k + 1 for k in items if k]); (<i> := <int>);
        halves(<int>)[1]; (lambda k: k + 1)(<int>); HELPER(<int>, <int>, <float>, <vec>, o, items);
        heapq.heappop(items); <named>.n; Vec.LIMIT; <str>.count(<char>); <side>.value;
        HELPER(b, b, y, w, <object>, items); HELPER(c, 1, 0.5, Vec(b), w, items);
        <vec>.tag(); <vec>[<int>]; <vec>.LIMIT; <vec>.triple(<int>); Vec.triple(<int>); <bag>.n;
        len(<bag>); len(spare); nested(<int>, 2); round(<float> % 1e6); sorted(items)[<index>];
        max(items, key=abs); min(k - b for k in items); sum(k * j for k, j in zip(items, data));
        min(<int>, <int>, <int>); max(k for k in items if k != c); sum(k > b for k in seen);
        sum(k + j + w.n for k in range(<i> % 4) for j in items if j); max(items);
        <level> * <int>; items[<level>]; len(set(k % 5 for k in items)); len(items[<index>::-1]);
        tuple(k + b for k in items)[<index>]; list(k for k in span)[<index>]; t.find(<char>);
        nine(<int>, b, c, 1, 2, 3, 4, <int>, <int>); <vec>.STEPS[<index>]; s.find(t, <int>);
        getattr(<object>, "n", <int>); <str>.rfind(<str>); twice(more=<int>, n=<int>);
        <vec>.scaled(*[<int>]); twice(<int>, **{"more": <int>}); <vec>.triple(<int>, **{});
        (<int> * <int> * MASK >> 70); sum(k for k in islice(items, <int> & 3, None));
        queue.popleft(); queue.pop(); len(queue); sum(items); leaves(<int> & 3, <int>)""",
    ),
    "index": ("0; 1; -1; 2", "<int> & 3; <int> % 3; -1"),
    "float": (
        "x; y; y; 0.5; -2.0; RATE; v.x; w.x",
        """(<float> + <float>); (<float> - <int>); (<float> * <float> % 1e30); (<float> / 3);
        (<int> / <int>); (<float> / <float>); (<float> // 0.75); (<float> % -2.5); (-<float>);
        ((<float> % 9) ** 2); abs(<float>); float(<int>); math.sqrt(abs(<float>)); math.pi;
        math.sin(<float>); math.atan2(<float>, <int>); max(<float>, <float>); min(<float>, <int>);
        reals[<index>]; clamp(<float>); lied_float(<float>); <vec>.x; <record>.x; <pair>[1];
        (<float> if <bool> else <int>); sum(k * y for k in reals); max(k for k in reals);
        min(k + j for j, k in enumerate(reals)); max(<float>, <int>, <float>, <float>);
        <complex>.real; <complex>.imag; abs(<complex>)""",
    ),
    "complex": (
        "z; z; (0.5j); complex(y, b)",
        """(<complex> * <complex>); (<complex> / <complex>); (<complex> + <float>); (-<complex>);
        (<int> - <complex>); (<float> * <complex>); (<complex> / <int>); (<complex> ** 2);
        (<complex> if <bool> else <complex>); (<complex> or z)""",
    ),
    "bool": (
        "(b < c); (fuel % 2 == 0); (fuel % 3 == 0); (x > y)",
        """(<int> < <int>); (<int> == <int>); (<float> >= <int>); (<float> != <float>);
        (0 <= <int> < <int>); (not <int>); (<bool> and <bool>); (<bool> or <bool>);
        (<bool> ^ <bool>); (<int> in table); (<int> in seen); ((<i>, 1) in grid); (<vec> is w);
        (<char> in "ab€"); (<char> in <str>); (<str> == <str>); (<char> < <str>); (o is None);
        <char>.isalpha(); bool(items); isinstance(<vec>, Sub); math.isnan(<float>);
        any(k > 2 for k in items); (<f> in reals);
        (o is p); (o is r); (o is q); (o is w);
        (<int> in items); (<int> in (b, c)); (<int> in {1, 2}); (<vec> == w); (<side> == Side.LEFT);
        (<record> == r); (<pair> != q); (<named> == q); (Key(<int>, t) in KEYS); (<vec> < <vec>);
        <str>.isalnum(); <str>.islower(); hasattr(<object>, "x");
        <str>.startswith(<str>); s.startswith(t, <int>); (<char> in VOWELS);
        isinstance(o, (int, Row)); all(k for k in items); (p in grid);
        all(any(j > k for j in table) for k in items); any(k == t for k in s); (<record> != r);
        ((<int>, <int>) < (b, <int>)); ((b, c) != (<int>, <int>))""",
    ),
    "char": ('s[0]; "a"; t[-1]', "s[<index>]; chr(<int> % 300)"),
    "str": (
        's; t; "ab"; words[0]',
        """<char>; (<str> + <str>)[:9]; str(<int>); f"{b}-{t}"[:9]; s[<index>:]; words[-1];
        f"{b:03}{y:.1f}"[:9]; "".join(k for k in s); ("%3d%s" % (<int>, t))[:9];
        "{1}{0:.1f}".format(<float>, <int>)[:9]; <str>.upper()[:9]; <str>.strip(<str>);
        <str>.replace(<char>, t)[:9]; <str>.removeprefix(<char>); WORD.sub(t, <str>)[:9];
        (m.group() if (m := WORD.search(<str>)) else t)""",
    ),
    "vec": (
        "v; w; w",
        """Vec(<int>, <float>); Vec(<int>); Sub(<int>); (<vec> + <vec>); (<vec> * <float>);
        (<vec> if <bool> else <vec>); Heavy(<int>); Heavy(<int>, rounds=<int> & 1, x=<float>)""",
    ),
    "record": ("r; Row(b)", "Row(<int>, <float>); Row(n=<int>); Fixed(<int>, y); Slim(<i>, y)"),
    "pair": ("q; (b, y)", "(<int>, <float>); pair(<int>, <float>); (q if <bool> else <pair>)"),
    "bag": (
        "g; Bag(b)",
        "Bag(<int>, spare); Bag(<int>, []); Bag.of(<int>); (g if <bool> else <bag>)",
    ),
    "named": ("Named(b); Named(c, y)", "Named(<int>, <float>)"),
    "side": ("Side.LEFT; Side.RIGHT", "(<side> if <bool> else <side>)"),
    "level": ("Level.LOW; Level.HIGH", "(<level> if <bool> else <int> & 1)"),
    "wrong": ("None; True; w; (0.5); (2**64)", "<float>; <bool>; <vec>"),
    "object": (
        "None; o; p; Probe(fuel); Probe(-fuel)",
        """<int>; <float>; <str>; <vec>; <record>; <pair>; <named>; halves(<int>); (<object>, p);
        Box(o, p); <bag>; []; {}; spare; Box([], set()); <complex>""",
    ),
}

STATEMENTS = """<i> = <int>; <i> = <int>; <i> += <int>; <i> ^= <int>; <f> = <float>; <f> += <float>;
    <f> = <int>; <i>, <i> = <int>, <int>; <i>, <f> = <pair>; b, c = divmod(<int>, 7); b = c = <int>;
    b, c = halves(<int>); items[<index>] = <int>; items[<index>] += <int>; items.append(<int>);
    reals[<index>] = <float>; reals[<index>] *= 1.5; items[0], items[1] = items[1], items[0];
    items.append(items.pop() + 1); <i> = items[-1]; table[<int> & 7] = <int>; table[1] += <int>;
    grid[<i>, 1] = <int>; seen.add(<int> % 9); data[<index>] = <int> & 255;
    data.append(<int> % 257); heapq.heappush(items, <int>); items.insert(1, <int>); b, y = <named>;
    t = <str>; t += <char>; words[0] = <str>; words[0] = <int>; w = <vec>; w.n = <int>; w.n += 1;
    v.x += <float>; w.bump(); counter += <int>; o = <object>; p = <object>; effect(<object>);
    effect(<int>); late = <int>; assert <bool> or <bool> or <bool>; r = <record>; r.n += <int>;
    q = <pair>; r.x = <float>; o, p = <object>, o; o = r; o = q; o = w; p = o; del p; g = <bag>;
    g.held.append(<int>); spare = []; spare.append(<int>); w.size = <int>; nested(<int>, 1);
    items.sort(key=lambda k: k % 7); grid[<i>, <i>] = <int>; z = <complex>; z += <complex>;
    o = z; items[1:2] = [<int>]; items[:] = items[::-1]; items[:2] = items[1::-1];
    span = range(<int> % 5); queue.append(<int>); queue.appendleft(<int>)"""
PATTERNS = """Row(b, y); Row(x=y); Named(c); Vec(n=b) if <bool>; Sub(); Box(first=p); int(); (b, y);
    Bag(c, spare); None"""
YIELDS = "yield <int>; yield <object>; yield <object>, <int>; o = yield y; yield from count(b)"
LOOKUPS = """b = table[<int> & 7]; c = items[<int> % 9]; o = effect(table)[<int> & 7]; b = p.n;
    c = next(iter(spare)); b = getattr(o, "n")"""
CAUGHT = "KeyError; LookupError; (IndexError, KeyError); AttributeError; StopIteration"
RAISES = "if <bool>: raise ValueError(<int>); b = checked(<int>); c = int(effect(t))"
CLAUSES = "ValueError; ValueError as error; (TypeError, ValueError)"
JUMPS = "break; continue; return <result>"
LOOPS = """for <i> in range(<int> % 6); for <i> in range(<int>, <int>, -2); for <i> in items;
    for <i> in range(4); for <i> in reversed(range(<int> % 5)); for <i> in reversed(items);
    for <f> in reals; for t in s; for <i> in data; for <i> in table; for b, c in table.items();
    for <i> in table.values(); for b, c in enumerate(items, <int>); for b, y in zip(items, reals);
    for b, (c, t) in enumerate(zip(range(9), s)); for <i> in count(<int>); for o in zip(items, s);
    for b, y in pairs(<int>, y); for q in pairs(b, x); for <i> in (<int>, <int>);
    for <i> in span; for b, c in effect(table).items(); for <i> in seen; while <bool>; while True"""


def forms(text):
    return [form.strip() for form in text.split(";")]


def indented(lines):
    return [f"    {line}" for line in lines]


class Writer:
    def __init__(self, chance, name):
        self.chance = chance
        self.name = name
        self.yields = chance.random() < 0.25
        self.has_closure = chance.random() < 0.15

    def fill(self, template, depth=2):
        def expression(match):
            if match[1] == "result":
                return self.fill(self.chance.choice(forms(RESULTS)))
            is_wrong = match[1] not in ("i", "f") and self.chance.random() < 0.005
            leaves, others = EXPRESSIONS["wrong" if is_wrong else match[1]]
            is_leaf = depth <= 0 or self.chance.random() < 0.45
            return self.fill(self.chance.choice(forms(leaves if is_leaf else others)), depth - 1)

        return re.sub(r"<([a-z]+)>", expression, template)

    def pick(self, text):
        return self.fill(self.chance.choice(forms(text)))

    def block(self, depth, in_loop):
        count = self.chance.randint(1, 3)
        return indented(line for _ in range(count) for line in self.statement(depth - 1, in_loop))

    def loop(self, depth):
        fuel = indented(["fuel -= 1", "if fuel < 0: break"])
        return [f"{self.pick(LOOPS)}:", *fuel, *self.block(depth, True)]

    def case(self, depth, in_loop):
        return [f"case {self.pick(PATTERNS)}:", *self.block(depth, in_loop)]

    def statement(self, depth, in_loop):
        match self.chance.randrange(0 if depth > 0 else 7, 22):
            case 0 | 1:
                return self.loop(depth)
            case 2 | 3:
                otherwise = ["else:", *self.block(depth, in_loop)] * self.chance.randrange(2)
                return [self.fill("if <bool>:"), *self.block(depth, in_loop), *otherwise]
            case 4 | 5:
                handler = self.block(1, in_loop) + ["    late = 1"] * self.chance.randrange(2)
                return ["try:", *self.block(depth, in_loop), "except Exception:", *handler]
            case 6:
                return ["try:", *self.block(depth, in_loop), "finally:", *self.block(depth, False)]
            case 13 if depth > 0:
                return ["with suppress(ValueError, TypeError):", *self.block(depth, in_loop)]
            case 14 if depth > 0:
                cases = [self.case(depth, in_loop) for _ in range(2)]
                subject = self.pick("<object>; <record>; <vec>; <pair>")
                return [f"match {subject}:", *indented(cases[0] + cases[1])]
            case 15:
                handler = self.pick("pass; b = 0; o = None" + "; continue; break" * in_loop)
                lookup = f"    {self.pick(LOOKUPS)}"
                return ["try:", lookup, f"except {self.pick(CAUGHT)}:", f"    {handler}"]
            case 16 | 17 if depth > 0 and in_loop:
                body = [*self.block(1, in_loop), f"    {self.pick(RAISES)}"]
                return ["try:", *body, f"except {self.pick(CLAUSES)}:", *self.block(1, in_loop)]
            case 7 if in_loop:
                return [self.fill("if <bool>: ") + self.pick(JUMPS)]
            case 8 | 9 | 10 if self.yields:
                return [self.pick(YIELDS)]
            case 11 | 12 if self.has_closure:
                return [self.pick("b = inner(<int>); inner(1)")]
        return [self.pick(STATEMENTS)]

    def helper(self):
        def line(choices):
            while re.search(BEYOND_HELPER, text := self.pick(choices)):
                pass
            return text

        choices = [STATEMENTS, STATEMENTS, "if <bool>: return <int>", "if <bool>: w = <vec>"]
        choices += ["while b % 3 == 1: b += 1"]
        body = [line(text) for text in self.chance.sample(choices, self.chance.randrange(4))]
        body = ["global counter", *body, line("return <int>")]
        return [f"\n\ndef HELPER({HELPER_SIGNATURE}) -> int:", *indented(body)]

    def function(self):
        body = ["global counter", *OPENING.splitlines()]
        if self.has_closure:
            inner = ["nonlocal c, y", "c += k", "y = y * 0.5 + k", "return c"]
            body += ["def inner(k: int) -> int:", *indented(inner)]
        body += self.statement(1, False)
        body += self.loop(3) if self.chance.random() < 0.85 else self.statement(2, False)
        body += [*self.statement(2, False), self.fill("return <result>")]
        lines = [*self.helper(), f"\n\ndef {self.name}({SIGNATURE}):", *indented(body), ""]
        return "\n".join(lines).replace("HELPER", f"help_{self.name}")
