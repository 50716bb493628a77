"""Writing a step's outputs and summary, for the Actions runners of GitHub, Gitea and Forgejo."""

import os
import uuid
from pathlib import Path

from abreast.errors import EXIT_FAILED
from abreast.model.report import Report, Verdict
from abreast.report.comment import Links, comment
from abreast.report.summary import headline
from abreast.system.streams import one_line

_LARGEST_SUMMARY = 1_000_000  # A summary over 1 MiB is dropped whole.


def verdict_word(report: Report) -> str:
    return "passed" if report.passed else "failed" if report.exit_code == EXIT_FAILED else "not-done"


def write_step_results(report: Report, links: Links) -> None:
    rows = [row for row in report.rows if not row.secondary]
    set_outputs(
        verdict=verdict_word(report),
        passed=str(report.passed).lower(),
        headline=one_line(headline(report, str))[:1000],
        regressions=str(sum(row.verdict == Verdict.REGRESSED for row in rows)),
        improvements=str(sum(row.verdict == Verdict.IMPROVED for row in rows)),
    )
    if name := os.environ.get("GITHUB_STEP_SUMMARY"):
        path = Path(name)
        _append(path, comment(report, links, _LARGEST_SUMMARY - (path.stat().st_size if path.exists() else 0)))


def set_outputs(**outputs: str) -> None:
    if path := os.environ.get("GITHUB_OUTPUT"):
        end = uuid.uuid4().hex
        lines = (
            f"{name}={value}\n" if one_line(value) == value else f"{name}<<{end}\n{value}\n{end}\n"
            for name, value in outputs.items()
        )
        _append(Path(path), "".join(lines))


def _append(path: Path, text: str) -> None:
    with path.open("a", encoding="utf-8", errors="replace") as file:
        file.write(text)
