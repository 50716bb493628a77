"""The answers that are kept beside the output of five real pipelines."""

import re

import pytest
from paths import SHARED

PIPELINES = SHARED / "pipelines"


def answers(pipeline, heading):
    """The rows of the first table after a heading."""
    text = (PIPELINES / pipeline / "answers.md").read_text().partition(heading)[2]
    _, _, *rows = re.search(r"(?:^\|.*\n)+", text, re.MULTILINE)[0].splitlines()
    return [[cell.strip(" *") for cell in row.split("|")[1:-1]] for row in rows]


def near(text, scale=1.0, rel=1e-5):
    return pytest.approx(float(text) * scale, rel=rel) if re.match(r"\d", text) else None
