"""Every format, as it is written and as it is saved, cut and damaged."""

import os
import re
import subprocess
import sys

import msgspec
from paths import ROOT
from results import digest

import abreast


def test_the_reader_in_the_docs_is_found_through_its_entry_point(tmp_path):
    page = (ROOT / "docs" / "formats.md").read_text()
    code = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1]
    entry = re.search(r'\[project.entry-points."(.*)"\]\n(.*) = "(.*)"', page)
    assert len(code.splitlines()) <= 20
    (tmp_path / f"{entry[3]}.py").write_text(code)
    (info := tmp_path / "plugin-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: plugin\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[{entry[1]}]\n{entry[2]} = {entry[3]}\n")
    (tmp_path / "out").write_text("lap times\nparse 1.5 2.5\nload crashed\n")
    for flags in ([], ["--format", entry[2]]):
        command = [sys.executable, "-m", "abreast", "read", "out", "--json", *flags]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True
        )
        assert digest(msgspec.json.decode(done.stdout, type=abreast.Run).series) == {
            "parse time": "0.002 s lower",
            "load *": "error",
        }
