"""Printing a command's results."""

from collections.abc import Iterable
from typing import TextIO, cast

from rich.console import Console

from abreast.config.flags import View
from abreast.model.report import Report
from abreast.model.run import Run
from abreast.report.listing import listing
from abreast.report.progress import ProgressDisplay
from abreast.report.terminal import print_report
from abreast.system.secrets import masked_copy
from abreast.system.streams import SafeStream, as_json, one_line, say, write_out


def console(*, stderr: bool = False) -> Console:
    return Console(file=cast(TextIO, SafeStream(stderr=stderr)), highlight=False, markup=False, emoji=False)


def progress_display(*, quiet: bool = False) -> ProgressDisplay:
    return ProgressDisplay(console(stderr=True), quiet=quiet)


def show_result(report: Report, view: View = View()) -> None:  # noqa: B008
    """Print a report. With --json, the JSON goes to standard output and the text to standard error."""
    report = masked_copy(report)
    print_report(report, console(stderr=view.as_json), everything=view.everything)
    if view.as_json:
        show_json(report.document())


def show_json(document: object) -> None:
    write_out(f"{as_json(document)}\n")


def show_run(run: Run, view: View) -> None:
    write_out(f"{as_json(run)}\n" if view.as_json else listing(run))


def show_lines(lines: Iterable[str], document: object, view: View) -> None:
    """Print a result that is not a report. Its first line is the headline."""
    screen = console(stderr=view.as_json)
    for place, line in enumerate(map(one_line, lines)):
        text = line if screen.encoding.startswith("utf") else line.replace("µ", "u").replace("×", "x")
        screen.print(text, style="" if place else "bold", soft_wrap=True)
    if view.as_json:
        show_json(document)


def say_text(text: str) -> None:
    say(*text.split("\n"))
