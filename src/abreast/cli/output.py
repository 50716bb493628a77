"""Printing a report."""

from collections.abc import Iterable
from typing import TextIO, cast

import msgspec
from rich.console import Console

from abreast.model.report import Report
from abreast.model.run import Run
from abreast.report.csv import report_csv
from abreast.report.junit import junit
from abreast.report.listing import listing
from abreast.report.markdown import markdown
from abreast.report.terminal import inert, print_report
from abreast.system import streams
from abreast.system.secrets import masked_copy
from abreast.system.streams import SafeStream, as_json, write_out


def console(*, stderr: bool = False) -> Console:
    return Console(file=cast(TextIO, SafeStream(stderr=stderr)), highlight=False, markup=False, emoji=False)


def show_result(report: Report, *, as_json: bool, everything: bool = False) -> None:
    """With JSON on standard output, whoever reads the log still gets the report, on standard error."""
    report = masked_copy(report)
    print_report(report, console(stderr=as_json), everything=everything)
    if as_json:
        show(report, "json")


def show(report: Report, form: str, *, everything: bool = False) -> None:
    match form:
        case "terminal" | "text":
            print_report(report, console(), everything=everything)
        case "html" | "html-plain":
            from abreast.report.html.page import report_html

            write_out(report_html(report, plain=form == "html-plain"))
        case "json":
            write_out(f"{streams.as_json(report)}\n")
        case "junit":
            write_out(junit(report))
        case "csv":
            write_out(report_csv(report))
        case _:
            write_out(markdown(report, "matrix" if form == "matrix" else "all" if everything else "usual"))


def say(text: str) -> None:
    streams.say(*text.split("\n"))


def show_run(run: Run, *, as_json: bool) -> None:
    write_out(f"{streams.as_json(run)}\n" if as_json else listing(run))


def show_lines(lines: Iterable[str], document: msgspec.Struct | None) -> None:
    """The first line is the headline. With a document for standard output, the lines go to standard error."""
    screen = console(stderr=document is not None)
    for place, line in enumerate(lines):
        text = inert(line) if screen.encoding.startswith("utf") else inert(line).replace("µ", "u").replace("×", "x")
        screen.print(
            text.encode(screen.encoding, "replace").decode(screen.encoding),
            style="" if place else "bold",
            soft_wrap=True,
        )
    if document is not None:
        write_out(f"{as_json(document)}\n")
