from pathlib import Path

import click

from abreast.cli.command import Command
from abreast.cli.options import PATH, all_option, json_option
from abreast.config.flags import View
from abreast.system.streams import write_out


@click.command(cls=Command)
@click.argument("path", metavar="REPORT", type=PATH)
@click.option(
    "--format",
    "form",
    type=click.Choice(["terminal", "text", "markdown", "md", "matrix", "json", "csv", "junit", "html", "html-plain"]),
    default="terminal",
    help="matrix is Markdown with a grid for each benchmark, and html-plain has no script.  [default: terminal]",
)
@json_option
@all_option
def report(path: Path, form: str, view: View) -> None:
    """Render REPORT, a report.json or the folder that holds one. Exits with 0 whatever its verdict."""
    from abreast.cli.output import console, show_json
    from abreast.report import csv, junit, markdown, terminal
    from abreast.report.html.page import report_html
    from abreast.report.saved import load_report

    report = load_report(path)
    match "json" if view.as_json else form:
        case "terminal" | "text":
            terminal.print_report(report, console(), everything=view.everything)
        case "html" | "html-plain":
            write_out(report_html(report, plain=form == "html-plain"))
        case "json":
            show_json(report.document())
        case "junit":
            write_out(junit.junit(report))
        case "csv":
            write_out(csv.report_csv(report))
        case "matrix":
            write_out(markdown.markdown(report, "matrix"))
        case _:
            write_out(markdown.markdown(report, "all" if view.everything else "usual"))
