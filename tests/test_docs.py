"""The docs, held to the code."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from results import read

from abreast.cli.main import abreast
from abreast.config import schema
from abreast.formats.hints import Events, Hints
from abreast.formats.registry import format_names
from abreast.model.report import Verdict
from abreast.workflows.plan import Request, make_plan
from abreast.workflows.read import reader_for

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def blocks(language):
    return [block for path in PAGES for block in re.findall(rf"```{language}\n(.*?)```", path.read_text(), re.DOTALL)]


def test_every_config_key_is_documented():
    tables = [one for one in vars(schema).values() if isinstance(one, type) and issubclass(one, schema.Table)]
    keys = {key for table in [*tables, Hints, Events] for key in table.__struct_encode_fields__}
    assert keys <= set(re.findall(r"`\[*(\w+)", page("config")))


def test_every_flag_is_documented_and_no_other():
    flags = {name for command in abreast.commands.values() for param in command.params for name in param.opts}
    assert {flag for flag in flags if flag.startswith("--")} == set(re.findall(r"`(--\w[\w-]*)", page("commands")))


def test_every_format_is_documented():
    assert all(f"`{name}`" in page("formats") for name in format_names())


def test_every_verdict_is_documented():
    assert all(f"`{verdict}`" in page("verdicts") for verdict in Verdict)


@pytest.mark.parametrize(
    "config", [block for block in blocks("toml") if "entry-points" not in block], ids=lambda config: config.split()[0]
)
def test_configs_are_valid(tmp_path, config):
    (tmp_path / "abreast.toml").write_text(config)
    command = () if "benchmark" in tomllib.loads(config) else ("true",)
    assert make_plan(Request(tmp_path, command=command)).cases
    assert reader_for(tmp_path / "abreast.toml", None, None).hints


def test_the_json_lines_example():
    (example,) = re.findall(r"```json\n(.*?)```", page("formats"), re.DOTALL)
    assert [one.value or one.outcome for one in read(example)] == [
        0.0015,
        307.5e6,
        0.0125,
        48e6,
        0.93,
        "skipped",
        "error",
    ]


def test_the_python_example():
    (example,) = re.findall(r"```python\n(.*?)```", page("reports"), re.DOTALL)
    assert subprocess.run([sys.executable, "-c", example], capture_output=True, check=True).stdout.startswith(b"sum ")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
        text = (path.parent / target if target else path).read_text()
        headings = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"#+ (.*)", text)]
        assert not anchor or anchor in headings
