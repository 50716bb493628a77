"""`abreast compare`"""

import time
from typing import Any

import click

from abreast.cli.explain import profiler_option
from abreast.cli.options import all_option, json_option, out_option, report_only_option
from abreast.cli.racing import WithCommand, racing_options, request_from


@click.command(cls=WithCommand)
@click.argument("revisions", nargs=-1, metavar="[BASE [HEAD]...] [-- COMMAND]")
@racing_options
@click.option("--merge", is_flag=True, help="Measure HEAD merged into BASE.")
@click.option("--same", is_flag=True, help="Allow a side to be compared with itself.")
@click.option("--gate-from", metavar="REV", help="Take the gate's settings from base, head or a revision.")
@click.option("--explain", is_flag=True, help="Profile the worst regressions, and name the functions.")
@profiler_option
@report_only_option
@out_option
@json_option
@all_option
def compare(**flags: Any) -> int:
    """Build BASE and HEAD, run COMMAND or the config's benchmarks on both in random order, and judge the change.

    BASE defaults to the merge base with the default branch, and HEAD to the working tree with its uncommitted edits.
    Each is a revision, a [side.NAME] of the config, a folder that is already built (./build), or . for the working
    tree.

    \b
        abreast compare main -- python bench.py
    """
    from abreast import comparison as workflow
    from abreast.cli.output import console, show_result
    from abreast.report.progress import ProgressDisplay

    started = time.monotonic()
    request = request_from(flags, flags["revisions"])
    if flags["profiler"] and not flags["explain"]:
        raise click.UsageError("--profiler says how to explain; add --explain")
    profiler = signal = None
    if flags["profiler"]:
        from abreast.explain.profilers.choice import profiler_named

        profiler = profiler_named(flags["profiler"])
    with ProgressDisplay(console(stderr=True), quiet=flags["quiet"]) as progress:
        report = workflow.compare(request, progress)
        if flags["explain"]:
            from abreast.explain.explain import explain_regressions

            signal = explain_regressions(request, report, profiler, started, progress)
    show_result(report, as_json=flags["as_json"], everything=flags["everything"])
    return 128 + signal if signal else report.exit_code
