"""CI jobs as each service sets them up: a clone of a real remote, the variables and the payload."""

from projects import READS_MS, Project, Result

from abreast.cli.main import run
from abreast.model.job import Origin
from abreast.model.report import Report, Row, Side, Verdict
from abreast.verdict.decide import concluded

CONFIG = f"""
[[benchmark]]
name = "parse"
run = "cat cost"
exact = true
warmup = 0
{READS_MS}
"""


class Remote(Project):
    """main has moved on since the pull request's branch left it. Each is three commits from the fork."""

    @classmethod
    def with_pull_request(cls, root, changes=None, config=CONFIG):
        remote = cls.create(root)
        remote.git("config", "uploadpack.allowAnySHA1InWant", "true")
        remote.commit({"cost": "10", "abreast.toml": config})
        remote.fork_point = remote.commit({"notes": "fork point"})
        remote.commit(changes or {"cost": "20"}, branch="topic")
        remote.commit({"topic": "1"})
        remote.head = remote.commit({"topic": "2"})
        remote.git("checkout", "-q", "main")
        remote.commit({"main": "1"})
        remote.commit({"main": "2"})
        remote.tip = remote.commit({"main": "3"})
        remote.merge = remote.test_merge(remote.head)
        return remote

    def test_merge(self, head):
        tree = self.git("merge-tree", "--write-tree", self.tip, head)
        merge = self.git("commit-tree", "-p", self.tip, "-p", head, "-m", f"Merge {head} into {self.tip}", tree)
        self.git("update-ref", "refs/pull/7/merge", merge)
        return merge

    def checkout(self, root, commit):
        """As actions/checkout makes it: one commit deep, and no branches."""
        clone = Project.create(root)
        clone.git("remote", "add", "origin", f"file://{self.root}")
        clone.git("fetch", "-q", "--depth=1", "origin", commit)
        clone.git("checkout", "-q", "--detach", commit)
        return clone


class Shell:
    """Runs the command in this process, which saves starting Python."""

    def __init__(self, monkeypatch, capfd):
        self._monkeypatch, self._capfd = monkeypatch, capfd

    def __call__(self, folder, env, *args):
        self._capfd.readouterr()
        with self._monkeypatch.context() as patch:
            patch.chdir(folder)
            for name, value in env.items():
                patch.setenv(name, value)
            code = run([str(arg) for arg in args])
        return Result(code, *self._capfd.readouterr())


def made_report(changes, head, *, base="b" * 40, **origin):
    """By name, a relative change. Past 3% it is a regression."""
    rows = [
        Row(
            name=name,
            metric="time",
            side="head",
            unit="s",
            better="lower",
            threshold=0.03,
            verdict=Verdict.REGRESSED if change > 0.03 else Verdict.IMPROVED if change < -0.03 else Verdict.UNCHANGED,
            base=0.01,
            head=0.01 * (1 + change),
            change=change,
            interval=(change - 0.01, change + 0.01),
            fails=change > 0.03,
        )
        for name, change in changes.items()
    ]
    sides = [Side(name="main", commit=base), Side(name="head", commit=head)]
    return concluded(Report(passed=True, sides=sides, rows=rows, origin=Origin(commit=head, **origin)))


def publisher(shell, folder):
    """`abreast publish`, given a Report."""

    def publish(report, env, *flags):
        (folder / "report.json").write_text(report.to_json())
        return shell(folder, env, "publish", "report.json", *flags)

    return publish
