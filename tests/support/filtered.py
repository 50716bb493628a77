"""What the tiers of runner/test_less_work.py share."""

import subprocess
from pathlib import PurePosixPath

from abreast.config.cases import Case
from abreast.config.schema import BenchmarkTable
from abreast.config.templates import to_argv
from abreast.formats.read_options import ReadOptions
from abreast.model.run import Series
from abreast.runner.filters import select


def selection(run, wanted, known, template=True):
    case = Case(BenchmarkTable(name="b", run=run, filter=template), {}, PurePosixPath(), ReadOptions(format="auto"))
    return select(case, [Series(name="", metric=metric) for metric in ("time", "cpu_time")], wanted, known)


def printed(chosen, folder, monkeypatch):
    for name in chosen.env:
        monkeypatch.setenv(name, chosen.values["abreast_regex"])
    monkeypatch.setenv("PYTEST_ADDOPTS", chosen.pytest_options)
    argv = to_argv(chosen.command, chosen.values)
    return subprocess.run(argv, cwd=folder, capture_output=True, text=True, check=True).stdout
