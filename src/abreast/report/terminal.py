"""A report for a terminal or a CI log. Colour only repeats what the words say."""

import textwrap
from collections import Counter
from collections.abc import Container, Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from abreast.model.report import Failure, Report, Verdict
from abreast.report.explanation import explanation_lines
from abreast.report.sections import sections
from abreast.report.summary import headline, mean_lines, sampling_line, side_facts, undecided_line
from abreast.report.table import Cell, Line, lay_out
from abreast.system.streams import escape_ci_commands, log_lines, one_line

_COLOURS = {
    Verdict.REGRESSED: "red",
    Verdict.BROKEN: "red",
    Verdict.REMOVED: "red",
    Verdict.NOT_MEASURED: "yellow",
    Verdict.STILL_BROKEN: "yellow",
    Verdict.IMPROVED: "green",
    Verdict.FIXED: "green",
}
_ASCII = str.maketrans({"─": "-", "┼": "+", "│": "|", "●": "o", "µ": "u", "×": "x"})
_LOG_WIDTH = 160  # A judgement.
_GAP = "  "


def print_report(report: Report, console: Console, *, everything: bool = False) -> None:
    width = console.width if console.is_terminal else _LOG_WIDTH
    for text in _report(report, width, everything):
        if not console.encoding.startswith("utf"):
            text.plain = text.plain.translate(_ASCII).encode(console.encoding, "replace").decode(console.encoding)
        text.rstrip()
        console.print(text, soft_wrap=True)


def inert(text: str) -> str:
    """Return the text as it will be printed, so that its width is known."""
    return escape_ci_commands(one_line(text))


def columns(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> list[str]:
    """Return the rows as lines of plain text, with these columns aligned to the right."""
    aligned = (Column(justify="right" if n in right else "left") for n in range(len(rows[0])))
    table = Table.grid(*aligned, padding=(0, 2))
    for row in rows:
        table.add_row(*(Text(inert(cell)) for cell in row))
    lines = Console(width=10**6).render_lines(table, pad=False)
    return ["".join(part.text for part in line).rstrip() for line in lines]


def _report(report: Report, width: int, everything: bool) -> Iterator[Text]:
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)

    def paragraph(text: str, style: str = "") -> Iterator[Text]:
        # In a log, a sentence stays on one line, where it can be searched for.
        return (Text(inert(part), style) for part in (wrapper.wrap(text) if width < _LOG_WIDTH else [text]))

    colour = {0: "yellow" if report.no_baseline else "green", 1: "red"}.get(report.exit_code, "yellow")
    yield from paragraph(headline(report, str), f"bold {colour}")
    for problem in report.problems:
        yield from paragraph(problem, "yellow")
    if report.no_baseline:
        yield from paragraph(report.no_baseline, "yellow")
    layout = lay_out(report, everything=everything)
    for name, facts, own in sections(report):
        yield Text()
        yield from paragraph(f"{name} ({facts})" if facts else name, "bold")
        yield from paragraph(headline(own, str))
        if shown := lay_out(own, everything=everything).shown:
            yield from _table(own, shown, width, everything)
    if layout.shown and len(report.testbeds) < 2:
        yield Text()
        yield from _table(report, layout.shown, width, everything)
    for line in explanation_lines(report, str):
        yield from paragraph(line)
    for failure in report.failures:
        yield from _failure(failure)
    yield Text()
    for sentence in filter(None, [undecided_line(report, str), _folded(layout.folded), *mean_lines(report, str)]):
        yield from paragraph(sentence)
    for warning in report.warnings:
        yield from paragraph(f"Warning: {warning}", "yellow")
    base, *heads = (f"{side.name} ({facts})" if (facts := side_facts(side)) else side.name for side in report.sides)
    for sentence in filter(None, [f"Base: {base}. Head: {', '.join(heads)}.", *report.notes, sampling_line(report)]):
        yield from paragraph(sentence, "dim")


def _folded(lines: Sequence[Line]) -> str | None:
    verdicts = Counter(cell.row.verdict for line in lines for cell in line.cells if cell and not cell.row.secondary)
    if not verdicts.keys() - {Verdict.INCONCLUSIVE, Verdict.NOT_MEASURED}:
        return None
    return f"Not listed: {', '.join(f'{count:,} {verdict}' for verdict, count in verdicts.items())} (--all lists them)."


def _failure(failure: Failure) -> Iterator[Text]:
    if failure.log:
        yield Text()
        subject = f"{failure.benchmark} on {failure.side}" if failure.benchmark else f"Preparing {failure.side}"
        what = f": {failure.message}{', then worked' if failure.flaky else ''}" if failure.benchmark else " failed"
        subject = f"{failure.testbed}: {subject}" if failure.testbed else subject
        yield Text(inert(f"{subject}{what}. Its log ends:"), "bold")
        yield from map(Text, log_lines(failure.log))


def _table(report: Report, lines: Sequence[Line], width: int, everything: bool) -> Iterator[Text]:
    """Lay out the rows. A name or a note may take a whole line, which `rich.table` cannot do."""
    lines = _with_secondaries_as_notes(lines) if len(report.sides) == 2 and not everything else lines
    base, *heads = (
        side.name if len(side.name) <= (20 if width > 100 else 12) else f"{side.name[:4]}..{side.name[-6:]}"
        for side in report.sides
    )
    if len(heads) == 1:
        header = [base, heads[0], "change", "", "interval", "limit", "verdict"]
        right = {0, 1, 2, 5}
    else:
        header = [base, *(title for head in heads for title in (head, "", "", ""))]
        right = {0, *(1 + 4 * n + k for n in range(len(heads)) for k in (0, 1))}
    grid = [[Text(inert(title), "bold") for title in header], *(_figures(line) for line in lines)]
    widths = [max(row[column].cell_len for row in grid) for column in range(len(header))]
    room = width - sum(w + len(_GAP) for w in widths if w)
    names = ["", *(inert(line.title) for line in lines)]
    if len(heads) == 1 and room < min(16, max(map(cell_len, names))):
        room, widths[4] = room + widths[4] + len(_GAP), 0  # The picture says the same as the figures.
    if len(heads) > 1 and room < 16:
        for column in range(3, len(widths), 4):
            room, widths[column] = room + widths[column] + len(_GAP), 0
    # A name is never cut short: one that is too long gets a line of its own.
    name_width = max(cell_len(name) for name in names if cell_len(name) <= max(room, 0))

    for name, row, line in zip(names, grid, [None, *lines], strict=True):
        if cell_len(name) > name_width:
            yield Text(name)
            name = ""
        text = Text(name + " " * (name_width - cell_len(name)))
        for column, cell in enumerate(row):
            if widths[column]:
                cell.align("right" if column in right else "left", widths[column])
                text += Text(_GAP) + cell
        if line and any(cell and cell.row.secondary for cell in line.cells):
            text.stylize("dim")
        yield text
        for reason in line.reasons if line else ():
            parts = reason.split("; ") if len(reason) + 4 > width else [reason]
            yield from (Text(inert(f"    {part}"), "dim") for part in parts)


def _with_secondaries_as_notes(lines: Sequence[Line]) -> list[Line]:
    """Put secondary series, such as CPU time and memory, on one short line under their primary."""
    kept: list[Line] = []
    notes: list[list[str]] = []
    for line in lines:
        if kept and line.is_indented and (cell := line.cells[0]):
            moved = f", {cell.row.verdict}" if cell.row.verdict in _COLOURS else ""
            notes[-1].append(f"{line.title.strip()} {line.base} to {cell.value} ({cell.change or 'no ratio'}{moved})")
        else:
            kept.append(line)
            notes.append([])
    return [
        line._replace(reasons=[*line.reasons, "; ".join(note)]) if note else line
        for line, note in zip(kept, notes, strict=True)
    ]


def _figures(line: Line) -> list[Text]:
    texts = [Text(inert(line.base))]
    for cell in line.cells:
        parts = _parts(cell, alone=len(line.cells) == 1) if cell else ["-", "", "", ""]
        colour = _COLOURS.get(cell.row.verdict, "") if cell else ""
        texts += [Text(inert(part), colour if place else "") for place, part in enumerate(parts)]
    return texts


def _parts(cell: Cell, *, alone: bool) -> list[str]:
    return [cell.value, cell.change, cell.picture, *([cell.interval, cell.limit] if alone else []), cell.verdict]
