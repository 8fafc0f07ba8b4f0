"""What compiling costs on standard-library modules: CPU time, size on disk and import time."""

import os
import resource
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from importlib.util import cache_from_source
from pathlib import Path

from .compilers import EXTENSION_SUFFIX, Compiler, Failure, execute
from .tables import Row, Table, geomean

MODULES = ["difflib", "pickletools", "configparser"]
MEASURES = ["translate, s", "build, s", "size, kB", "import, ms"]
SOURCE = Path("subject.py")

# Importing the original first loads whatever the copy imports.
TIME_IMPORT = """
import sys, time
__import__(sys.argv[1])
start = time.process_time()
import subject
print(time.process_time() - start)
"""


def cpu_seconds(step: Callable[[], object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    step()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def import_milliseconds(module: str, folder: Path) -> float:
    command = [sys.executable, "-c", TIME_IMPORT, module]
    return 1000 * min(float(execute(command, folder)) for _ in range(7))


def costs(module: str, compiler: Compiler | None) -> dict[str, float]:
    """Without a compiler, those of the `.pyc`."""
    text = Path(sysconfig.get_path("stdlib"), f"{module}.py").read_text("utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # A fresh last line, so that no cache can answer for the module.
        (folder / SOURCE).write_text(f"{text}\nSTAMP = {time.time_ns()}\n", "utf-8")
        if compiler is None:
            execute([sys.executable, "-m", "py_compile", SOURCE], folder)
            product = Path(cache_from_source(str(folder / SOURCE)))
            times = {}
        else:
            product = (folder / SOURCE).with_suffix(EXTENSION_SUFFIX)
            times = build_times(compiler, folder)
            (folder / SOURCE).unlink()
        size = product.stat().st_size / 1000
        return {**times, "size, kB": size, "import, ms": import_milliseconds(module, folder)}


def build_times(compiler: Compiler, folder: Path) -> dict[str, float]:
    flags = f"{os.environ.get('CFLAGS', '')} -O2 -g0"
    # An empty module goes first, so that a runtime which is compiled only once does not count.
    (folder / "empty.py").touch()
    compiler.build(folder, [Path("empty.py")], CFLAGS=flags)
    build = cpu_seconds(lambda: compiler.build(folder, [SOURCE], CFLAGS=flags))
    translate = {
        "ophid": [compiler.command[0], "emit", "-j1", "-o", "text"],
        "cython": [sys.executable, "-m", "cython", "-3", "-o", "text.c"],
    }[compiler.name]
    translation = cpu_seconds(lambda: execute([*translate, SOURCE], folder))
    return {"translate, s": translation, "build, s": build}


def compare(modules: list[str], ophid: Compiler, cython: Compiler) -> Table:
    lead = "cython / ophid"
    rows, errors = [], []
    for module in modules:
        print(f"building {module}", file=sys.stderr)
        figures: dict[str, dict[str, float]] = {}
        for name, compiler in {"ophid": ophid, "cython": cython, ".pyc": None}.items():
            try:
                figures[name] = costs(module, compiler)
            except Failure as reason:
                errors.append(f"{module} with {name}: {reason}")
        for measure in MEASURES:
            values = {name: figures.get(name, {}).get(measure) for name in ("ophid", "cython")}
            ours, theirs = values.values()
            values[lead] = theirs / ours if ours and theirs else None
            if measure in figures.get(".pyc", {}):
                values[".pyc"] = figures[".pyc"][measure]
            rows.append(Row(module, measure, values))
    rows.sort(key=lambda row: MEASURES.index(row.group))
    for measure in MEASURES:
        leads = [row.values[lead] for row in rows if row.group == measure]
        rows.append(Row("geomean", measure, {lead: geomean(leads)}))
    return Table(
        title="Cost of building: Cython's over ophid's",
        method="CPU time at -O2 without debug information. Above 1, ophid costs less.",
        headings=["module", "measure"],
        rows=rows,
        charted=[lead],
        errors=errors,
    )
