"""`abreast run`"""

from pathlib import Path
from typing import Any

import click

from abreast.cli.options import json_option
from abreast.cli.racing import WithCommand, racing_options, request_from
from abreast.cli.storing import archive_from, fact_options, facts_from, store_option, tell, tell_recorded, warn
from abreast.errors import Interrupted, JobError
from abreast.system.outputs import clear_outputs, write_output
from abreast.system.streams import as_json


@click.command(cls=WithCommand)
@click.argument("revision", required=False, metavar="[REV] [-- COMMAND]")
@click.option("--processes", type=click.IntRange(1, 1000), help="For each benchmark.  [default: 5; 10 with --anchor]")
@click.option("--anchor", metavar="REV", help="Race this pinned revision too, and keep the ratio to it.")
@racing_options
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Write run.json and the logs here.")
@click.option("--record", is_flag=True, help="Add the run to the history, unjudged.")
@store_option
@fact_options
@json_option
def run(**flags: Any) -> int:
    """Build the working tree, or REV, and run COMMAND or the config's benchmarks in several processes each.

    \b
        abreast run --out perf && abreast check perf/run.json --against last:20 --record
    """

    from abreast.cli.output import console, show_run
    from abreast.history import run as workflow
    from abreast.history.record import record, unjudged
    from abreast.report.progress import ProgressDisplay
    from abreast.report.terminal import log_lines

    file = _emptied(flags["out"])
    flags["out"] = None if file == flags["out"] else flags["out"]
    request = request_from(flags, [flags["revision"]] if flags["revision"] else [])
    archive, facts = archive_from(flags), facts_from(flags)
    with ProgressDisplay(console(stderr=True), quiet=flags["quiet"]) as progress:
        measured = workflow.run(request, archive, facts, progress, anchor=flags["anchor"], processes=flags["processes"])
    for failure in measured.failures:
        tell(
            f"{failure.benchmark or 'Preparing ' + failure.side}: {failure.message}",
            *log_lines(failure.log),
            to_log=True,
        )
    if measured.signal and not measured.run.series:
        raise Interrupted(measured.signal)
    if not measured.run.series:
        raise JobError(" ".join(["nothing was measured.", *measured.run.problems]))
    if file:
        write_output(file, f"{as_json(measured.run)}\n")
    if flags["record"] and not measured.signal:
        recorded = record(archive, [unjudged(measured.run)], facts)
        warn(archive.warnings)
        tell_recorded(recorded, archive, to_log=True)
    show_run(measured.run, as_json=flags["as_json"])
    return measured.exit_code


def _emptied(out: Path | None) -> Path | None:
    """An earlier run must not pass for this one, whatever becomes of this one."""
    if out is None:
        return None
    file = out if out.suffix == ".json" and not out.is_dir() else out / "run.json"
    clear_outputs(file)
    return file
