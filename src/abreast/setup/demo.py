"""The demo's repository, and what comparing it should show."""

import json
import sys
from pathlib import Path

from abreast.model.report import Report, Verdict
from abreast.system.git import Git

INTRODUCTION = """\
A branch makes three edits to a small library:
  unique    looks for repeats in a list, where it used a set   (a slowdown)
  total     uses a formula, where it used a loop               (a speed-up)
  shout     renames a variable                                 (harmless)

$ abreast compare main
"""

_BEFORE = """\
def unique(words):
    seen = set()
    for word in words:
        if word not in seen:
            seen.add(word)
    return len(seen)


def total(n):
    result = 0
    for i in range(n):
        result += i
    return result


def shout(words):
    out = [word.upper() + "!" for word in words]
    return " ".join(out)
"""

_AFTER = """\
def unique(words):
    seen = []
    for word in words:
        if word not in seen:
            seen.append(word)
    return len(seen)


def total(n):
    return n * (n - 1) // 2


def shout(words):
    loud = [word.upper() + "!" for word in words]
    return " ".join(loud)
"""

_BENCH = """\
import sys

import library

words = [f"word{i % 12}" for i in range(1000)]
name = sys.argv[1]
for _ in range(500):
    getattr(library, name)(800 if name == "total" else words)
"""

_EXPECTED = {
    "unique": (Verdict.REGRESSED,),
    "total": (Verdict.IMPROVED,),
    "shout": (Verdict.UNCHANGED, Verdict.INCONCLUSIVE),
}


def make_demo(folder: Path) -> Path:
    project = folder / "project"
    project.mkdir()
    config = 'threshold = "5%"\nbudget = "25s"\n'
    for name in _EXPECTED:
        command = json.dumps([sys.executable, "-S", "bench.py", name], ensure_ascii=False)
        config += f'\n[[benchmark]]\nname = "{name}"\nrun = {command}\n'
    (project / "abreast.toml").write_text(config, encoding="utf-8")
    (project / "bench.py").write_text(_BENCH)

    # The user's own settings (signing, templates, ignore lists) must not apply.
    git = Git(project).using("user.name=abreast", "user.email=abreast@localhost", GIT_CONFIG_GLOBAL="/dev/null")
    git("init", "-q", "--template=", "--initial-branch=main")
    for branch, library in (("main", _BEFORE), ("tidy-up", _AFTER)):
        (project / "library.py").write_text(library)
        git("checkout", "-q", "-B", branch)
        git("add", "--all", "--force")
        git("commit", "-q", "--no-gpg-sign", "-m", branch)
    return project


def unexpected_verdicts(report: Report) -> list[str]:
    verdicts = {row.name: row.verdict for row in report.rows if row.metric == "time"}
    unexpected = [name for name, expected in _EXPECTED.items() if verdicts.get(name) not in expected]
    return [f"{name} was {verdicts.get(name)}" for name in unexpected]
