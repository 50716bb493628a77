"""CSV that a spreadsheet opens without running anything."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence

from abreast.model.report import Report

_COLUMNS = [
    *("testbed", "side", "benchmark", "params", "metric", "unit", "base", "head"),
    *("change", "low", "high", "threshold", "verdict", "fails", "reason"),
]


def report_csv(report: Report) -> str:
    rows = (
        [
            *(text_cell(row.testbed), text_cell(row.side), text_cell(row.name), table_cell(row.params)),
            *(text_cell(row.metric), text_cell(row.unit), row.base, row.head, row.change),
            *(row.interval or (None, None)),
            *(row.threshold, row.verdict, json.dumps(row.fails), text_cell(row.reason)),
        ]
        for row in report.rows
    )
    return csv_lines([_COLUMNS, *rows])


def csv_lines(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def text_cell(text: str | None) -> str:
    """Prefix a quote mark to text that a spreadsheet would run as a formula."""
    return f"'{text}" if text and re.match(r"'*\s*[-=+@]|[\t\r]", text) else text or ""


def table_cell(pairs: dict[str, str]) -> str:
    return json.dumps(pairs, ensure_ascii=False) if pairs else ""
