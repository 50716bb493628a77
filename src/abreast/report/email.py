"""A report as the body of a mail: text, and HTML that needs no style sheet."""

import io
from html import escape

from rich.console import Console

from abreast.model.numbers import counted
from abreast.model.report import Report
from abreast.report.comment import Links
from abreast.report.escaping import is_plain_link
from abreast.report.explanation import explanation_lines
from abreast.report.sections import sections
from abreast.report.summary import headline, mean_lines, side_facts
from abreast.report.table import Line, lay_out
from abreast.report.terminal import print_report

_MOST_ROWS = 200


def letter_text(report: Report, links: Links) -> str:
    file = io.StringIO()
    print_report(report, Console(file=file, force_terminal=False, color_system=None, highlight=False, markup=False))
    return file.getvalue() + (f"\nThe run: {links.run}\n" if is_plain_link(links.run) else "")


def letter_html(report: Report, links: Links) -> str:
    parts_of_it = [(f"{name}: ", own) for name, _, own in sections(report)] or [("", report)]
    layouts = [(prefix, lay_out(own)) for prefix, own in parts_of_it]
    shown = [line._replace(title=prefix + line.title) for prefix, one in layouts for line in one.shown][:_MOST_ROWS]
    more = sum(len(one.shown) + len(one.folded) for _, one in layouts) - len(shown)
    sentences = [
        *filter(None, [report.no_baseline]),
        *explanation_lines(report, str),
        *mean_lines(report, str),
        *(f"Warning: {warning}" for warning in report.warnings),
        *([f"The attached report has {counted(more, 'more row')}."] if more else []),
        "; ".join(f"{side.name} {side_facts(side)}".strip() for side in report.sides) + ".",
    ]
    heads = [f"<th>{escape(side.name)}</th><th>change</th><th>verdict</th>" for side in report.sides[1:]]
    header = f"<tr><th align='left'>benchmark</th><th>{escape(report.sides[0].name)}</th>{''.join(heads)}</tr>"
    parts = [
        f"<h3>{escape(headline(report, str))}</h3>",
        *(f"<p><b>Not done:</b> {escape(problem)}</p>" for problem in report.problems),
        *(["<table cellpadding='4'>", header, *map(_row, shown), "</table>"] if shown else []),
        *(f"<p>{escape(sentence)}</p>" for sentence in sentences),
        *([f'<p><a href="{escape(links.run or "")}">See the run</a></p>'] if is_plain_link(links.run) else []),
    ]
    return "<!doctype html>\n<html><body>\n" + "\n".join(parts) + "\n</body></html>\n"


def _row(line: Line) -> str:
    cells = [f"<td>{escape(line.title)}</td>", f"<td align='right'>{escape(line.base)}</td>"]
    for cell in line.cells:
        value, change, verdict = map(escape, (cell.value, cell.change, cell.verdict) if cell else ("-", "", ""))
        verdict = f"<b style='color:#b42318'>{verdict}</b>" if cell and cell.row.fails else verdict
        reason = f": {escape(cell.row.reason)}" if cell and cell.row.reason else ""
        cells += [f"<td align='right'>{value}</td><td align='right'>{change}</td><td>{verdict}{reason}</td>"]
    return f"<tr>{''.join(cells)}</tr>"
