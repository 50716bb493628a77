"""`abreast report`"""

from pathlib import Path

import click

from abreast.cli.options import all_option, json_option


@click.command()
@click.argument("path", metavar="REPORT", type=click.Path(path_type=Path))
@click.option(
    "--format",
    "form",
    type=click.Choice(["terminal", "text", "markdown", "md", "matrix", "json", "csv", "junit", "html", "html-plain"]),
    default="terminal",
    help="matrix is Markdown with a grid for each benchmark, and html-plain has no script.  [default: terminal]",
)
@json_option
@all_option
def report(path: Path, form: str, as_json: bool, everything: bool) -> None:
    """Render REPORT, a report.json or the folder that holds one. Exits with 0 whatever its verdict."""
    from abreast.cli.output import show
    from abreast.report.saved import load_report

    show(load_report(path), "json" if as_json else form, everything=everything)
