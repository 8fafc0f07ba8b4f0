"""Libraries from PyPI, compiled unchanged. The job that drives each one stays interpreted."""

import sys
import tempfile
from pathlib import Path

from .compilers import CACHE, Program, execute, files_under, modules_among

JOBS = Path(__file__).parent.parent / "jobs"
VERSIONS = {"marshmallow": "4.4.0", "sqlparse": "0.6.1", "tomlkit": "0.15.3"}


def install(name: str) -> Path:
    folder = CACHE / f"{name}-{VERSIONS[name]}"
    if not folder.is_dir():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            target = Path(scratch, "target")
            pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile"]
            execute([*pip, "--target", target, f"{name}=={VERSIONS[name]}"])
            target.rename(folder)
    return folder


def read_library(name: str) -> Program:
    root = install(name)
    files = files_under(root / name, root)
    job = Path(f"{name}_job.py")
    return Program(job.stem, VERSIONS[name], {**files, job: JOBS / job}, modules_among(files))
