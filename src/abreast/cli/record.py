"""`abreast record`"""

from pathlib import Path
from typing import Any

import click

from abreast.cli.options import file_options, json_option, read_options_from
from abreast.cli.storing import (
    archive_from,
    commit_option,
    fact_options,
    facts_from,
    store_option,
    tell_recorded,
    testbed_option,
    time_option,
    warn,
)


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False, allow_dash=True))
@store_option
@testbed_option
@commit_option
@time_option
@fact_options
@click.option("--passed/--failed", default=None, help="[default: a report's verdict, or else whether all of it ran]")
@file_options
@json_option
def record(**flags: Any) -> None:
    """Store FILES as one run. They can be what `abreast run` wrote, any results that abreast reads, or a report.json.

    \b
        abreast record results.json --label cuda=12.8
    """

    from abreast.config.reading import reader_for
    from abreast.history import record as workflow
    from abreast.system.streams import as_json, write_out

    archive = archive_from(flags)
    reader = reader_for(flags["config"], flags["benchmark"], read_options_from(flags, flags["form"]))
    runs = workflow.runs_in(flags["files"], reader)
    recorded = workflow.record(archive, runs, facts_from(flags), passed=flags["passed"])
    warnings = [*(warning for run in runs for warning in run.problems + run.warnings), *archive.warnings]
    warn(warnings)
    tell_recorded(recorded, archive, to_log=flags["as_json"])
    if flags["as_json"]:
        stored = [{"file": one.entry.name, "new": one.is_new, "context": one.run.context} for one in recorded]
        write_out(as_json({"schema": 1, "recorded": stored, "warnings": warnings}) + "\n")
