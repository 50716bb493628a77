"""A project with a history, driven through the command in this process."""

import contextlib
import io
import json
import random
import subprocess

import msgspec
from projects import Project, Result

from abreast.cli.main import run
from abreast.config.flags import StoreFlags
from abreast.history.archive import Archive
from abreast.history.record import store_runs, unjudged
from abreast.history.store.documents import StoredRun
from abreast.model.job import Job
from abreast.workspace import project

TESTBED = "rig"


def abreast(folder, *args):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with contextlib.chdir(folder), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = run([str(arg) for arg in args])
    return Result(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def run_of(figures, **context):
    """Milliseconds by name; None for one that crashed."""
    series = [
        {"name": name, "unit": "s", "better": "lower"}
        | ({"outcome": "error", "reason": "it crashed"} if ms is None else {"value": ms / 1000})
        for name, ms in figures.items()
    ]
    return {"schema": 1, "context": {"testbed": TESTBED, "machine": {"cpu": "A"}, **context}, "series": series}


def near(level, count, noise=0.004, seed=1):
    dice = random.Random(f"{seed} {level}")
    return [level * (1 + dice.gauss(0, noise)) for _ in range(count)]


def bare(path):
    subprocess.run(["git", "init", "-q", "--bare", path], check=True)
    return path


class Tracked(Project):
    """`store` is None for the default."""

    store = None

    def call(self, *args):
        return abreast(self.root, args[0], *(["--store", self.store] if self.store else []), *args[1:])

    def file(self, figures, **context):
        path = self.root.parent / "results.json"
        path.write_text(json.dumps(run_of(figures if isinstance(figures, dict) else {"sum": figures}, **context)))
        return path

    def commits(self, count):
        branch = self.git("symbolic-ref", "HEAD")
        has_commits = self.git("rev-list", "-n1", "--all", "--not", "--glob=refs/heads/abreast*")
        parent = f"from {self.git('rev-parse', 'HEAD')}\n" if has_commits else ""
        one = f"commit {branch}\ncommitter tests <tests@localhost> now\ndata {len(branch)}\n{branch}\n"
        stream = one + parent + one * (count - 1)
        subprocess.run(["git", "fast-import", "--quiet", "--date-format=now"], cwd=self.root, input=stream.encode())
        return self.git("rev-list", f"-n{count}", "--reverse", "HEAD").split()

    def record(self, figures, *flags, **context):
        result = self.call("record", self.file(figures, **context), *flags)
        assert result.code == 0, result.err
        return result

    def nights(self, values, **context):
        """A commit and a stored run for each, all in one write."""
        commits = self.commits(len(values))
        runs = [
            run_of(one if isinstance(one, dict) else {"sum": one}, commit=commit, branch="main", **context)
            for one, commit in zip(values, commits, strict=True)
        ]
        with contextlib.chdir(self.root):
            store_runs(
                Archive(project.Project.at(self.root, None, Job()), StoreFlags(store=self.store and str(self.store))),
                [unjudged(msgspec.convert(r, StoredRun)) for r in runs],
            )
        return commits

    def check(self, figures, against, *flags, **context):
        return self.call("check", self.file(figures, **context), "--against", against, "--json", *flags)

    def tonight(self, figures, against, *flags, **context):
        """Judges a new commit, and records it."""
        self.commits(1)
        return self.check(figures, against, "--record", *flags, **context)

    def history(self, *flags):
        result = self.call("history", "--json", *flags)
        assert result.code == 0, result.err
        return result.report

    def values(self, *flags):
        return [round(run["series"][0]["value"] * 1000, 6) for run in self.history(*flags)["runs"]]
