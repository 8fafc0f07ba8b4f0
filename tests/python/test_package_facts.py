"""What a module assumes of its neighbours may be out of date, and must then only cost time."""

import sys

import pytest

MODEL = """\
import enum

RATE = 2


class Kind(enum.IntEnum):
    PLAIN = 1
    FINE = 3


class Item:
    made = 0

    def __init__(self, price, count=1):
        self.price = price
        self.count = count

    @property
    def worth(self):
        return self.price * self.count

    def taxed(self, extra=0):
        return self.price * RATE + extra

    def __add__(self, other):
        return Item(self.price + other.price)

    @staticmethod
    def unit():
        return 1


def discount(price, share=4):
    return price - price // share
"""

TILL = """\
from . import model
from .model import Item, Kind, discount


def total(rounds: int):
    result = 0
    for n in range(rounds):
        item = Item(n, count=2)
        result += item.worth + item.taxed(extra=1) + (item + item).price + Item.unit()
        result += discount(n) + model.discount(n, share=2) + model.RATE + Kind.FINE
    return result
"""

EDITS = [
    ("RATE = 2", "RATE = 2.5"),
    ("FINE = 3", "FINE = 4"),
    ("self.price = price", "self.note = None\n        self.price = price + 1"),
    ("self.price * self.count", "self.price + self.count"),
    ("extra=0):", "first=7, extra=0):"),
    ("def discount(price, share=4):", "def discount(price, *, share=3):"),
    ("return 1", "return 2"),
    ("class Item:\n", "class Item:\n    __slots__ = ('price', 'count', 'note')\n"),
]

PATCHES = """
from shop import model, till
import importlib
def show():
    print([till.total(20) for _ in range(3)])
show()
model.RATE = 10; show()
model.discount.__defaults__ = (5,); show()
model.discount = lambda price, share: -share; show()
model.Item.worth = property(lambda self: 0.5); show()
model.Item.taxed = lambda self, extra: extra; show()
model.Item.__init__ = lambda self, price, count=0: vars(self).update(count=9, price=-price); show()
model.Item.unit = staticmethod(lambda: 100); show()
importlib.reload(model); show()
importlib.reload(till); show()
"""


@pytest.fixture
def shop(project):
    project.write("shop/__init__.py", "")
    project.write("shop/model.py", MODEL)
    project.write("shop/till.py", TILL)
    project.write("shop/apart.py", "def five():\n    return 5\n")
    return project


def interpreted(project, program):
    for name in ("__init__", "model", "till"):
        project.write(f"plain/shop/{name}.py", (project / f"shop/{name}.py").read_text("utf-8"))
    return project.run(sys.executable, "-c", program, cwd="plain").stdout


def test_small_functions_of_a_neighbour_are_inlined(shop):
    explained = shop.ophid("explain", "shop/till.py").stdout
    assert all(name in explained for name in ("Item.__init__", "Item.worth", "discount"))


@pytest.mark.parametrize("compiled", ["shop", "shop/till.py"])
def test_patched_and_reloaded_neighbours(shop, compiled):
    shop.ophid("build", "--inplace", compiled)
    assert shop.evaluate("shop.till", "m.total(0)") == "0"
    assert shop.run(sys.executable, "-c", PATCHES).stdout == interpreted(shop, PATCHES)


def test_a_neighbour_that_is_edited_and_rebuilt_alone(shop):
    shop.ophid("build", "--inplace", "shop")
    program, text = "from shop import till; print([till.total(20) for _ in range(3)])", MODEL
    for old, new in EDITS:
        assert old in text
        text = text.replace(old, new)
        shop.write("shop/model.py", text)
        shop.ophid("build", "--inplace", "shop/model.py")
        assert shop.evaluate("shop.till", "[m.total(20)] * 3") + "\n" == interpreted(shop, program)


def test_an_edit_recompiles_only_the_modules_that_it_changes(shop):
    shop.ophid("build", "--inplace", "shop")
    shop.compiled()
    shop.write("shop/model.py", f"# A comment.\n{MODEL}")
    shop.ophid("build", "--inplace", "shop")
    assert shop.compiled() == []
    shop.write("shop/model.py", MODEL.replace("price // share", "share"))
    shop.ophid("build", "--inplace", "shop")
    assert shop.compiled() == ["model.c", "till.c"]


def write_outlet(shop):
    shop.write("outlet/__init__.py", "")
    shop.write(
        "outlet/till.py",
        TILL.replace("from .model", "from shop.model").replace("from . ", "from shop "),
    )


def test_a_package_beside_it_is_known_too(shop):
    write_outlet(shop)
    assert "Item.__init__" in shop.ophid("explain", "outlet/till.py").stdout
    shop.ophid("build", "--inplace", "outlet", "shop")
    shop.write("shop/model.py", MODEL.replace("price // share", "share"))
    shop.ophid("build", "--inplace", "shop")
    expected = interpreted(shop, "from shop import till; print([till.total(20)] * 3)")
    assert shop.evaluate("outlet.till", "[m.total(20) for _ in range(3)]") + "\n" == expected
    shop.compiled()
    shop.ophid("build", "--inplace", "outlet")
    assert shop.compiled() == ["till.c"]


@pytest.mark.parametrize(
    ("records", "is_known"),
    [(["outlet shop"], True), (["outlet", "shop"], False), (["shop"], False)],
)
def test_an_installed_package_is_known_only_within_its_distribution(shop, records, is_known):
    write_outlet(shop)
    for number, packages in enumerate(records):
        lines = (f"{package}/__init__.py,,\r\n" for package in packages.split())
        shop.write(f"project{number}-1.0.dist-info/RECORD", "".join(lines))
    assert ("Item.__init__" in shop.ophid("explain", "outlet/till.py").stdout) == is_known
