"""Scratch repositories, and the real command run in them."""

import json
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
from zygote import run_abreast

ABREAST = [sys.executable, "-P", "-m", "abreast"]
# A benchmark that prints its figure has no noise, which keeps the tests steady.
READ_MS = ("--regex", r"(?P<value>[\d.]+)", "--unit", "ms")
PRINT_COST = (*READ_MS, "--", "cat", "cost")
READS_MS = r"""read = { regex = '^(?P<value>[\d.]+)$', unit = "ms" }"""


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def report(self):
        return json.loads(self.out, parse_constant=lambda word: 1 / 0)

    @property
    def rows(self):
        return [row for row in self.report["rows"] if not row["secondary"]]

    @property
    def row(self):
        (only,) = self.rows
        return only

    @property
    def verdicts(self):
        return {row["name"]: row["verdict"] for row in self.rows}


class Project:
    def __init__(self, root: Path):
        self.root = root

    @classmethod
    def create(cls, root, *options):
        root.mkdir(parents=True)
        project = cls(root)
        project.git("init", "-q", *options)
        return project

    def git(self, *args):
        done = subprocess.run(["git", *map(str, args)], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_text(textwrap.dedent(content).lstrip("\n"))

    def commit(self, files, branch=None):
        if branch:
            self.git("checkout", "-q", "-b", branch)
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "change")
        return self.git("rev-parse", "HEAD")

    def change(self, base, head, config=None):
        """Commits `base` on main and `head` on a topic branch."""
        first = self.commit(base | ({"abreast.toml": config} if config else {}))
        return first, self.commit(head, branch="topic")

    def abreast(self, *args, cwd="."):
        result = Result(*run_abreast(list(map(str, args)), self.root / cwd, timeout=240))
        assert "Traceback" not in result.err.replace("| Traceback", ""), result.err
        return result

    def compare(self, *args, cwd="."):
        return self.abreast("compare", "--json", "--seed", "1", *args, cwd=cwd)

    def start(self, *args):
        command = [*ABREAST, "compare", "--json", "--seed", "1", *map(str, args)]
        return subprocess.Popen(command, cwd=self.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    out, err = process.communicate(timeout=120)
    return Result(process.returncode, out, err)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
