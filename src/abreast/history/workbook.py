"""Timelines as an xlsx workbook: a sheet for each testbed, a row for each run, a column for each series."""

import io
import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.chart import LineChart, Reference
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from abreast.errors import InputError
from abreast.history.listing import worst_first
from abreast.model.timeline import Timeline, Trace
from abreast.report.summary import title
from abreast.system.streams import one_line

_FACTS = ("time (UTC)", "commit", "passed", "labels")
_MOST_COLUMNS = 16_000  # Excel allows 16,384.
_MOST_CHARTS = 12  # A judgement.
_ROWS_PER_CHART = 16  # Enough for a chart of the default height.
_LONGEST_TITLE = 31  # Excel's limit.


def workbook(timelines: Sequence[Timeline]) -> bytes:
    if too_wide := next((one for one in timelines if len(one.traces) > _MOST_COLUMNS), None):
        raise InputError(f"{too_wide.testbed} has more than the {_MOST_COLUMNS:,} series a sheet holds; give a pattern")
    book = Workbook(write_only=True)
    taken: set[str] = set()
    for timeline in timelines:
        _fill(book.create_sheet(_sheet_name(timeline.testbed, taken)), timeline)
    book.save(file := io.BytesIO())
    return file.getvalue()


def _sheet_name(testbed: str, taken: set[str]) -> str:
    plain = re.sub(r"[\\/*?:\[\]']", "_", _printable(testbed))
    name, copy = plain[:_LONGEST_TITLE], 1
    while name.lower() in taken or name.lower() == "history":  # Excel reserves that name.
        copy += 1
        name = f"{plain[: _LONGEST_TITLE - len(str(copy)) - 3]} ({copy})"
    taken.add(name.lower())
    return name


def _fill(sheet: Any, timeline: Timeline) -> None:
    headings = [*_FACTS, *(title(trace) + (f" [{trace.unit}]" if trace.unit else "") for trace in timeline.traces)]
    for column, heading in enumerate(headings, start=1):
        sheet.column_dimensions[get_column_letter(column)].width = min(max(len(heading) + 2, 19), 50)
    sheet.freeze_panes = "C2"
    sheet.append([_text(sheet, heading, bold=True) for heading in headings])
    columns = [trace.values.tolist() for trace in timeline.traces]
    for place, run in enumerate(timeline.runs):
        time = run.time and datetime.fromisoformat(run.time).astimezone(UTC).replace(tzinfo=None)
        labels = ", ".join(f"{key}={value}" for key, value in run.labels.items())
        figures = [
            ("failed" if place in trace.failures else None) if math.isnan(values[place]) else values[place]
            for trace, values in zip(timeline.traces, columns, strict=True)
        ]
        sheet.append([time, _text(sheet, (run.commit or "")[:12]), run.passed, _text(sheet, labels), *figures])
    column_of = {id(trace): column for column, trace in enumerate(timeline.traces, start=len(_FACTS) + 1)}
    for place, trace in enumerate(sorted(worst_first(timeline), key=lambda one: one.secondary)[:_MOST_CHARTS]):
        corner = f"{get_column_letter(len(headings) + 2)}{2 + place * _ROWS_PER_CHART}"
        sheet.add_chart(_chart(sheet, trace, column_of[id(trace)], len(timeline.runs)), corner)


def _chart(sheet: Any, trace: Trace, column: int, runs: int) -> Any:
    chart: Any = LineChart()
    chart.add_data(Reference(sheet, min_col=column, min_row=1, max_row=runs + 1), titles_from_data=True)
    chart.set_categories(Reference(sheet, min_col=1, min_row=2, max_row=runs + 1))
    chart.title, chart.y_axis.title = _printable(title(trace))[:200], _printable(trace.unit) or None
    chart.title.overlay = False
    chart.legend, chart.width, chart.varyColors = None, 24, False
    chart.x_axis.delete = chart.y_axis.delete = False
    chart.x_axis.number_format = "yyyy-mm-dd"
    chart.series[0].smooth = False
    chart.series[0].graphicalProperties.line.width = 15_000
    return chart


def _text(sheet: Any, text: str, *, bold: bool = False) -> object:
    """Return a cell that is marked as a string, so that text starting with = is not a formula."""
    if not text:
        return None
    cell = WriteOnlyCell(sheet, _printable(text))
    cell.data_type, cell.quotePrefix = "s", text.startswith(("=", "+", "-", "@"))
    if bold:
        cell.font = Font(bold=True)
    return cell


def _printable(text: str) -> str:
    return re.sub("[\ufffe\uffff]", " ", one_line(text))
