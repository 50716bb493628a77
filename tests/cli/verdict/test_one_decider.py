"""The type checker lets only `verdict.decide` set a verdict or the exit code."""

import re
import subprocess
import sys

from paths import ROOT

ELSEWHERE = """
from msgspec import structs
from abreast.model.report import Report, Row, Verdict

def edit(report: Report, row: Row) -> None:
    row.verdict = Verdict.UNCHANGED  # refused
    structs.replace(row, verdict=Verdict.UNCHANGED)  # refused
    structs.replace(report, exit_code=0)  # refused
    Report(passed=True, sides=[], rows=[])  # refused
    structs.replace(row, name="another")
"""


def test_another_module_cannot_set_a_verdict(tmp_path):
    command = [sys.executable, "-m", "mypy", "--cache-dir", tmp_path, "--command", ELSEWHERE]
    config = tmp_path / "mypy.ini"
    config.write_text(
        f"[mypy]\nplugins = {ROOT}/scripts/mypy_verdicts.py\nmypy_path = {ROOT}/src\nfollow_imports = silent\n"
    )
    found = subprocess.run([*command, "--config-file", config], capture_output=True, text=True).stdout
    refused = [number for number, line in enumerate(ELSEWHERE.split("\n"), start=1) if line.endswith("refused")]
    assert [int(number) for number in re.findall(r":(\d+): error", found)] == refused, found
