"""A report as one page. The plain form needs neither a script nor an inline style, which Jenkins forbids."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

import msgspec
from markupsafe import Markup, escape

from abreast.errors import EXIT_FAILED, EXIT_PASSED
from abreast.model.numbers import counted
from abreast.model.report import Report, Row, Verdict
from abreast.report.explanation import MOST_EXPLAINED, cost, remarks, shortened, signed_cost
from abreast.report.flames import flame_graph
from abreast.report.html.assets import asset, render, web_address
from abreast.report.html.intervals import Interval, IntervalScale
from abreast.report.html.sample_plot import HEIGHT, WIDTH, SamplePlot, plot_samples
from abreast.report.html.samples import SampleIndex
from abreast.report.sections import sections
from abreast.report.summary import headline, mean_lines, sampling_line, side_facts, title, undecided_line
from abreast.report.table import Cell, Line, lay_out
from abreast.system.streams import one_line

PAGE, PLAIN_PAGE, PLAIN_STYLE = "report.html", "report-plain.html", "report-plain.css"

_ROWS_IN_A_PART = 300
_LOOKS = {  # A tone and a sign, so that no verdict is told by colour alone.
    Verdict.REGRESSED: ("bad", "▲"),
    Verdict.BROKEN: ("bad", "✕"),
    Verdict.REMOVED: ("bad", "✕"),
    Verdict.NOT_MEASURED: ("warn", "!"),
    Verdict.STILL_BROKEN: ("warn", "✕"),
    Verdict.IMPROVED: ("good", "▼"),
    Verdict.FIXED: ("good", "✓"),
    Verdict.INCONCLUSIVE: ("quiet", "?"),
    Verdict.UNCHANGED: ("quiet", "="),
}
_EVIDENCE = {
    "thin": "thin evidence, from a test that assumes more",
    "exact": "an exact figure",
    "processes": "judged by the spread between processes",
    "repeats": "judged by the repeats within a process",
    "threshold": "judged by the threshold alone",
    "identical": "both sides are the same program",
    "history": "judged against stored runs",
    "limits": "judged against written limits",
}
_START, _END = "\x02", "\x03"  # one_line() leaves neither in a user's text.


class Entry(NamedTuple):
    """A row as the page shows it."""

    cell: Cell
    title: str
    base: str
    nested: bool
    interval: Interval | None
    samples: SamplePlot | None
    facts: str
    open: bool


def report_files(report: Report) -> dict[str, str]:
    content = _content(report)
    pages = {name: _page(report, content, plain=name == PLAIN_PAGE) for name in (PAGE, PLAIN_PAGE)}
    return pages | {PLAIN_STYLE: _style()}


def report_html(report: Report, *, plain: bool = False) -> str:
    return _page(report, _content(report), plain=plain)


def _page(report: Report, content: str, *, plain: bool) -> str:
    script = asset(__package__, "scripts/report.js")
    return render(
        __package__,
        "report.html",
        page_title=headline(report, one_line),
        content=Markup(content),
        plain=plain,
        plain_page=PLAIN_PAGE,
        plain_style=PLAIN_STYLE,
        style=Markup(_style()),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _content(report: Report) -> str:
    scale, index = IntervalScale(report.rows), SampleIndex(report)
    parts = sections(report)
    names = dict.fromkeys([*(part.name for part in parts), *(row.testbed for row in report.rows)])
    testbeds = {name: _in_parts(_entries(report, name, scale, index)) for name in names}
    counts = Counter(row.verdict for row in report.rows if not row.secondary)
    sentences = [undecided_line(report, _quote), *(mean_lines(report, _quote) if len(report.sides) > 1 else [])]
    return render(
        __package__,
        "report-content.html",
        report=report,
        headline=_with_code(headline(report, _quote)),
        tone=_tone(report),
        sentences=[_with_code(sentence) for sentence in sentences if sentence],
        sides=[(side.name, side_facts(side)) for side in report.sides],
        link=web_address(report.origin.link if report.origin else None),
        counts={verdict: counts[verdict] for verdict in Verdict if counts[verdict]},
        looks={verdict: _LOOKS.get(verdict, ("quiet", "·")) for verdict in Verdict},
        has_secondary=any(row.secondary for row in report.rows),
        testbeds=testbeds,
        summaries={name: (facts, _tone(own), _with_code(headline(own, _quote))) for name, facts, own in parts},
        ticks=scale.ticks(),
        plot_size=(WIDTH, HEIGHT),
        machines={run.context.testbed: run.context.machine for run in report.runs if run.context.machine},
        sampling=sampling_line(report),
        explanations=[(one, Markup(flame_graph(one))) for one in report.explanations[:MOST_EXPLAINED]],
        cost=cost,
        signed_cost=signed_cost,
        remarks=remarks,
        shortened=shortened,
    )


def _entries(report: Report, testbed: str | None, scale: IntervalScale, index: SampleIndex) -> Iterator[Entry]:
    rows = [row for row in report.rows if row.testbed == testbed]
    layout = lay_out(msgspec.structs.replace(report, rows=rows), everything=True)
    families: list[list[Line]] = []  # A series, and the secondary figures that came with it.
    for line in layout.shown + layout.folded:
        if not (families and line.is_indented):
            families.append([])
        families[-1].append(line)
    opened = next((row for row in rows if row.compared and (row.fails or len(families) == 1)), None)
    for family, head in product(families, range(len(report.sides) - 1)):
        cells = [(line.base, cell) for line in family if (cell := line.cells[head])]
        for place, (base, cell) in enumerate(cells):
            row, samples = cell.row, index.of(cell.row)
            plot = plot_samples(samples, row.unit) if samples else None
            is_open = row is opened and plot is not None
            yield Entry(cell, title(row), base, place > 0, scale.place(row), plot, _facts(row, cell), is_open)


def _in_parts(entries: Iterable[Entry]) -> list[list[Entry]]:
    """All but the first are folded, as a browser takes many seconds to lay out thousands of plots."""
    parts: list[list[Entry]] = [[]]
    for entry in entries:
        if len(parts[-1]) >= _ROWS_IN_A_PART and not entry.nested:
            parts.append([])
        parts[-1].append(entry)
    return parts


def _facts(row: Row, cell: Cell) -> str:
    facts = [
        row.better and f"{row.better} is better",
        cell.limit and f"limit {cell.limit}",
        row.pairs and counted(row.pairs, "pair"),
        _EVIDENCE.get(row.evidence or ""),
        not row.gates and "does not gate",
    ]
    return " · ".join(fact for fact in facts if isinstance(fact, str) and fact)


def _tone(report: Report) -> str:
    if report.exit_code == EXIT_FAILED:
        return "bad"
    troubled = any(_LOOKS.get(row.verdict, ("",))[0] in ("bad", "warn") for row in report.rows if not row.secondary)
    return "good" if report.exit_code == EXIT_PASSED and not report.no_baseline and not troubled else "warn"


def _quote(text: str) -> str:
    return f"{_START}{one_line(text)}{_END}"


def _with_code(sentence: str) -> Markup:
    return Markup(re.sub(f"{_START}(.*?){_END}", r"<code>\1</code>", str(escape(sentence))))


def _style() -> str:
    return asset(__package__, "styles/theme.css", "styles/report.css")
