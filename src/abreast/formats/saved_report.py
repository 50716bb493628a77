"""abreast's own report.json."""

from pathlib import Path

from abreast.formats.documents import documents, each_as, with_keys
from abreast.formats.files import opened
from abreast.model.report import Report
from abreast.model.run import SCHEMA

_WHAT = "a report of abreast's"


def load_report(path: Path) -> Report:
    with opened(path / "report.json" if path.is_dir() else path) as source:
        if not source.head.strip():
            raise source.error("is empty; check that the comparison ran to its end")
        for line, document in documents(source, with_keys("schema")):
            if isinstance(schema := document["schema"], int) and schema > SCHEMA:
                raise source.error(f"it has schema {schema}, and this release reads {SCHEMA}; upgrade abreast", line)
        report = next(each_as(source, with_keys("schema"), Report, _WHAT))
    if len(report.sides) < 2:
        raise source.error(f"is not {_WHAT}: it names fewer than two sides")
    if strangers := {row.side for row in report.rows} - {side.name for side in report.sides}:
        raise source.error(f"is not {_WHAT}: it has rows for {min(strangers)!r}, which is none of its sides")
    return report
