"""`abreast history`"""

from pathlib import Path
from typing import Any

import click

from abreast.cli.options import PERCENT, config_option, json_option
from abreast.cli.storing import (
    archive_from,
    choice_from,
    choice_options,
    pull_request_option,
    store_option,
    tell,
    testbed_option,
    warn,
)
from abreast.errors import InputError

_EXPORTS = ("csv", "json", "xlsx")


@click.command()
@click.argument("patterns", nargs=-1, metavar="[PATTERN]...")
@store_option
@testbed_option
@choice_options
@pull_request_option
@click.option("--manual", is_flag=True, help="The one-off runs, in place of the branch's.")
@click.option("--all-runs", is_flag=True, help="Every stored run, by time.")
@click.option("--threshold", **PERCENT, help="The smallest step to list.  [default: 1%]")
@click.option("--all", "everything", is_flag=True, help="List every series and every step.")
@click.option("--format", "form", type=click.Choice(["text", *_EXPORTS]), help="[default: text, or by --out]")
@click.option("--out", type=click.Path(path_type=Path, dir_okay=False), metavar="FILE", help="Export to this file.")
@config_option
@json_option
def history(**flags: Any) -> None:
    """List the stored series whose names match, with their steps, the worst first. Or export them.

    \b
        abreast history 'gemm*' --since 2026-01-01 --out history.xlsx
    """
    from abreast.cli.output import console
    from abreast.history.export import export_csv, export_json
    from abreast.history.listing import history_lines
    from abreast.history.query import choose
    from abreast.system.outputs import write_output
    from abreast.system.streams import write_out

    out, form = flags["out"], _form(flags)
    archive = archive_from(flags)
    chosen = choose(archive, choice_from(flags))
    timelines = [] if form == "csv" else chosen.timelines()
    if form == "text":
        screen = console()
        for line in history_lines(timelines, everything=flags["everything"], is_utf=screen.encoding.startswith("utf")):
            line.plain = line.plain.encode(screen.encoding, "replace").decode(screen.encoding)
            screen.print(line, soft_wrap=True)
        if not timelines:
            tell(chosen.why_empty())
    elif form == "xlsx":
        from abreast.history.workbook import workbook

        if not timelines:
            raise InputError(chosen.why_empty())
        write_output(out, workbook(timelines))
    else:
        parts = (
            export_csv(chosen.runs()) if form == "csv" else export_json(chosen.runs(), timelines, archive.all_warnings)
        )
        if out:
            write_output(out, parts)
        for part in () if out else parts:
            write_out(part)
    warn(archive.all_warnings() + ([chosen.why_empty()] if form == "csv" and not chosen.entries else []))


def _form(flags: dict[str, Any]) -> str:
    out: Path | None = flags["out"]
    form = "json" if flags["as_json"] else flags["form"] or (out.suffix.lower().lstrip(".") if out else "text")
    if out and form not in _EXPORTS:
        raise click.UsageError(
            f"cannot tell what to write to {out}; end its name in .csv, .json or .xlsx, or pass --format"
        )
    if form == "xlsx" and not out:
        raise click.UsageError("a workbook needs a file; name one, as in --out history.xlsx")
    if out and not out.absolute().parent.is_dir():
        raise click.UsageError(f"there is no folder {out.parent}; make it, or name another file")
    return form
