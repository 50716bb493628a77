import io
import json
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from projects import ABREAST, PRINT_COST
from rich.console import Console
from samplers import noisy, steady

import abreast
from abreast.model.numbers import amounts
from abreast.report.markdown import markdown
from abreast.report.saved import load_report
from abreast.report.terminal import print_report

STORED = Path(__file__).parent / "stored"


def text(report, width=None, encoding="utf-8", **options):
    file = io.TextIOWrapper(io.BytesIO(), encoding)
    print_report(report, Console(file=file, width=width, force_terminal=bool(width), color_system=None), **options)
    file.seek(0)
    return file.read()


def test_the_verdict_comes_first_and_regressions_next():
    suite = {"same": steady(5, 5), "fast": steady(5, 4), "slow": steady(990, 1100)}
    lines = text(abreast.compare(suite, unit="ns", seed=1)).splitlines()
    assert lines[0] == "Failed: slow is 11.1% slower (1 improved, 1 unchanged)."
    assert re.fullmatch(r"slow +0.990 µs +1.10 µs +\+11.1% +│ *─*●─* +\+\S+% to \+\S+% +3% +regressed", lines[3])
    assert [line.split()[0] for line in lines[4:6]] == ["fast", "same"]


def test_inconclusive_rows_fold_into_one_line():
    report = abreast.compare({f"case{n}": noisy(0, 0.3, n) for n in range(20)}, max_runs=400, seed=1)
    widest = max(report.rows, key=lambda row: row.interval[1])
    (line,) = (line for line in text(report).splitlines() if "case" in line)
    assert line.startswith(f"20 series are inconclusive: a slowdown of up to {widest.interval[1]:.1%} could still hide")
    assert "should settle it" in line
    assert text(report, everything=True).count("case") == 21


def test_a_narrow_terminal_keeps_long_names_whole():
    names = ["x" * 120 + "/cold", "x" * 120 + "/warm", "short"]
    shown = text(abreast.compare({name: steady(1, 2) for name in names}, seed=1), width=80)
    assert all(name in shown for name in names)
    assert all(len(line) <= 80 for line in shown.splitlines() if "xxx" not in line)


def test_an_ascii_terminal():
    assert "2.00 us" in text(abreast.compare({"\u00e9": steady(1, 2)}, unit="us", seed=1), encoding="ascii")


def test_amounts_share_a_unit_and_show_a_small_gap():
    assert amounts([0.0012, 0.00132], "s") == ["1.20 ms", "1.32 ms"]
    assert amounts([48_000_000, 48_000_001], "B", tell_apart=True) == ["48,000,000 B", "48,000,001 B"]
    assert amounts([0, 3], "count") == ["0", "3"]


@pytest.mark.parametrize(
    "name", ["a|b\\|c", "`x` **y** ``", "<img src=x> @all #1", "::error::x\n::stop", "[bold]\x1b[2J[/x]"]
)
def test_users_text_stays_text(name):
    def crash():
        raise RuntimeError(f"{name}\n```\n{name}")

    report = abreast.compare(
        {name: steady(1, 2), f"{name}!": (lambda: 1, crash)}, sides=["base", name], unit=name, seed=1
    )
    shown = text(report)
    assert "\x1b" not in shown
    assert not re.search(r"^\s*::", shown, re.MULTILINE)
    html = MarkdownIt("commonmark").enable("table").render(markdown(report))
    assert html.count("<td") == 16
    assert not re.search(r"<img|<strong>y|<a ", html)
    assert "@all" not in re.sub(r"<code.*?</code>", "", html, flags=re.DOTALL)


def test_a_saved_report_renders_as_it_did(project, tmp_path):
    project.change({"cost": "10"}, {"cost": "20"})
    out = tmp_path / "out"
    first = project.abreast("compare", "--out", out, *PRINT_COST)
    assert project.abreast("report", out / "report.json").out == first.out
    assert project.abreast("report", out, "--format", "markdown").out == (out / "report.md").read_text()
    saved = project.abreast("report", out, "--json").report
    assert saved == json.loads((out / "report.json").read_text())
    assert [run["series"][0]["samples"][0] for run in saved["runs"]] == [[0.01], [0.02]]
    assert len(saved["order"]) == 2 * saved["rows"][0]["pairs"] == 2 * len(saved["runs"][0]["series"][0]["samples"])

    assert project.abreast("compare", "nowhere", "--out", out, *PRINT_COST).code == 2
    assert not (out / "report.json").exists()


@pytest.mark.parametrize("path", sorted(STORED.glob("report-*.json")), ids=lambda path: path.name)
def test_a_stored_report_opens_whole(path):
    def holds(new, old):
        if isinstance(old, dict):
            return all(holds(new[key], value) for key, value in old.items())
        return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old

    report = load_report(path)
    assert holds(json.loads(report.to_json()), json.loads(path.read_text()))
    assert "Failed" in text(report)
    assert "Failed" in markdown(report)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "is empty"),
        ('{"schema": 1, "pas', "cut off"),
        ('{"schema": 2}', "upgrade abreast"),
        ("[]", "is not a report"),
    ],
)
def test_a_bad_report_is_named(project, content, complaint):
    project.write({"report.json": content})
    result = project.abreast("report", "report.json")
    assert result.code == 2
    assert re.search(f"report.json.*{complaint}", result.err)


def test_progress_is_live_in_a_terminal_and_plain_in_a_log(project, monkeypatch):
    project.change({"cost": "10"}, {"cost": "20"})
    assert not re.search("[\x1b\r]", project.compare(*PRINT_COST).err)

    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    command = [*ABREAST, "compare", "--max-runs=2", "--", "sleep", "0.6"]
    with (
        subprocess.Popen(command, cwd=project.root, stdout=subprocess.DEVNULL, stderr=theirs),
        os.fdopen(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        while b"0 of 1 decided" not in shown:
            shown += screen.read(4096)
    assert b"\x1b[2K" in shown


def test_a_closed_pipe_does_not_change_the_exit_code(project):
    project.change({"cost": "10"}, {})
    with subprocess.Popen(
        [*ABREAST, "compare", "-q", *PRINT_COST], cwd=project.root, stdout=subprocess.PIPE
    ) as process:
        process.stdout.close()
    assert process.returncode == 0
