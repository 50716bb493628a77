"""`abreast check`"""

from pathlib import Path
from typing import Any

import click

from abreast.cli.options import (
    all_option,
    file_options,
    hints_from,
    json_option,
    out_option,
    report_only_option,
    threshold_option,
)


class _WithManyBaselines(click.Command):
    """Lets a shell's `--against old/*.json` work: every plain word after the flag is one more baseline."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelt: list[str] = []
        for word in args:
            follows_baseline = spelt[-2:-1] == ["--against"] or "".join(spelt[-1:]).startswith("--against=")
            spelt += ["--against", word] if follows_baseline and not word.startswith("-") else [word]
        try:
            return super().parse_args(ctx, spelt)
        except click.MissingParameter:  # As in `--against OLD NEW`.
            return super().parse_args(ctx, args)


@click.command(cls=_WithManyBaselines, short_help="Judge result files against earlier ones.")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False, allow_dash=True))
@click.option(
    "--against",
    required=True,
    multiple=True,
    type=click.Path(path_type=Path, readable=False),
    help="The baseline: files, or a folder.",
)
@threshold_option
@file_options
@click.option("--any-machine", is_flag=True, help="Compare even if the files are from different machines.")
@click.option("--same", is_flag=True, help="Allow a file to be compared with itself.")
@report_only_option
@out_option
@json_option
@all_option
def check(**flags: Any) -> int:
    """Judge the results in FILES, or in a folder, against a baseline, and give the same report as compare.

    \b
        abreast check new.json --against old.json
    """
    from abreast.cli.output import show_result
    from abreast.workflows import check as workflow
    from abreast.workflows.out_folder import clear_out_folder, write_report
    from abreast.workflows.read import reader_for

    if flags["out"]:
        clear_out_folder(flags["out"])
    reader = reader_for(flags["config"], flags["benchmark"], hints_from(flags, flags["form"]))
    settings = {key: flags[key] for key in ("threshold", "same", "report_only", "any_machine")}
    report = workflow.check(flags["files"], flags["against"], reader, **settings)
    if flags["out"]:
        write_report(report, flags["out"])
    show_result(report, as_json=flags["as_json"], everything=flags["everything"])
    return report.exit_code
