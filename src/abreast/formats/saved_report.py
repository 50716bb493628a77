"""abreast's own report.json."""

import io
from pathlib import Path

import msgspec

from abreast.formats.documents import decode_json
from abreast.formats.text import Source, read_text
from abreast.model.report import Report
from abreast.model.run import SCHEMA

_WHAT = "a report of abreast's"


class _Version(msgspec.Struct):
    schema: int


def load_report(path: Path) -> Report:
    if path.is_dir():
        path /= "report.json"
    source = Source(str(path), io.BytesIO(read_text(path).encode()))
    if (schema := decode_json(source, _Version, _WHAT).schema) > SCHEMA:
        raise source.error(f"has schema {schema}, and this release reads up to {SCHEMA}; upgrade abreast")
    report = decode_json(source, Report, _WHAT)
    if len(report.sides) < 2:
        raise source.error(f"is not {_WHAT}: it names fewer than two sides")
    if strangers := {row.side for row in report.rows} - {side.name for side in report.sides}:
        raise source.error(f"is not {_WHAT}: it has rows for {min(strangers)!r}, which is none of its sides")
    return report
