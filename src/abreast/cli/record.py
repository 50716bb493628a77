from pathlib import Path

import click

from abreast.cli.command import Command
from abreast.cli.options import RESULT_FILE, file_options, json_option
from abreast.cli.storing import (
    archive_here,
    commit_option,
    fact_options,
    store_option,
    testbed_option,
    time_option,
    warn,
)
from abreast.config.flags import ReadFlags, RunMetadata, StoreFlags, View
from abreast.model.diagnostics import texts, warning
from abreast.system.streams import as_json, say, write_out


@click.command(cls=Command)
@click.argument("files", nargs=-1, required=True, type=RESULT_FILE)
@store_option
@testbed_option
@commit_option
@time_option
@fact_options
@click.option("--passed/--failed", default=None, help="[default: a report's verdict, or else whether all of it ran]")
@file_options
@json_option
def record(
    files: tuple[Path, ...], store: StoreFlags, facts: RunMetadata, passed: bool | None, reading: ReadFlags, view: View
) -> None:
    """Store FILES as one run. They can be what `abreast run` wrote, any results that abreast reads, or a report.json.

    \b
        abreast record results.json --label cuda=12.8
    """
    from abreast.history.record import record, recorded_lines, runs_in

    runs = runs_in(files, archive := archive_here(store), reading)
    recorded = record(archive, runs, facts, passed=passed)
    diagnostics = [warning("results", text) for run in runs for text in run.problems + run.warnings]
    diagnostics += archive.diagnostics
    warn(diagnostics)
    say(*recorded_lines(recorded, archive), stderr=view.as_json)
    if view.as_json:
        stored = [{"file": one.entry.name, "new": one.is_new, "context": one.run.context} for one in recorded]
        write_out(as_json({"schema": 1, "recorded": stored, "warnings": texts(diagnostics)}) + "\n")
