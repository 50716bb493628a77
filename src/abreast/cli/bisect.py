"""`abreast bisect`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from abreast.cli.options import json_option
from abreast.cli.racing import WithCommand, racing_options, request_from
from abreast.cli.storing import archive_from, store_option, warn

if TYPE_CHECKING:
    from abreast.bisect.starting_points import Lead


@click.command(cls=WithCommand)
@click.argument("revisions", nargs=-1, metavar="GOOD [BAD] [-- COMMAND]")
@click.option("--report", type=click.Path(path_type=Path), help="Follow the worst row of this saved report.")
@click.option("--step", metavar="PATTERN", help="Follow the latest step in the history of the series that match.")
@click.option("--commit", metavar="REV", help="With --step: the step that shows first in this commit.")
@store_option
@click.option("--series", metavar="PATTERN", default="*", help="Follow a series that matches.  [default: the worst]")
@click.option("--metric", metavar="PATTERN", default="*", help="Follow this metric, such as peak_memory.")
@click.option("--restart", is_flag=True, help="Forget the races of an interrupted search.")
@racing_options
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Write bisect.json here.")
@json_option
def bisect(**flags: Any) -> int:
    """Find the commit after GOOD, and up to BAD, that made COMMAND or one of the config's benchmarks slower.

    BAD defaults to HEAD. A commit is named only once it is proven slower than its parent; otherwise the answer is a
    range, and the exit code is 3. --budget and --max-runs apply to each race, and --deadline to the whole search.
    After an interruption, the same command goes on where it stopped.

    \b
        abreast bisect v1.4 main -- python bench.py
        abreast bisect --report out/report.json
        abreast bisect --step 'gemm*'
    """
    from abreast.bisect import bisect as workflow
    from abreast.bisect.text import bisection_lines
    from abreast.cli.output import console, show_lines
    from abreast.report.progress import ProgressDisplay

    lead = _lead(flags)
    request = request_from(flags, [lead.good, lead.bad])
    with ProgressDisplay(console(stderr=True), quiet=flags["quiet"]) as progress:
        result = workflow.bisect(request, lead, progress, restart=flags["restart"])
    show_lines(bisection_lines(result), result if flags["as_json"] else None)
    return result.exit_code


def _lead(flags: dict[str, Any]) -> "Lead":
    from abreast.bisect.starting_points import Lead, lead_in_history, lead_in_report
    from abreast.bisect.trials import Wanted

    names, report, wanted = list(flags["revisions"]), flags["report"], Wanted(flags["series"], flags["metric"])
    if len(names) == 1 and not report and names[0].endswith(".json") and Path(names[0]).is_file():
        report = Path(names.pop())
    if bool(names) + bool(report) + bool(flags["step"]) != 1:
        raise click.UsageError("give GOOD and BAD, as in `abreast bisect v1.4 main`, or --report, or --step")
    if flags["step"]:
        lead = lead_in_history(archive := archive_from(flags), flags["step"], flags["metric"], flags["commit"])
        warn(archive.all_warnings())
        return lead
    if flags["commit"] or flags["store"]:
        raise click.UsageError("--commit and --store say where a step is; add --step PATTERN")
    if report:
        return lead_in_report(report, wanted)
    if len(names) == 1 and ".." in names[0]:
        names = [name.lstrip(".") or "HEAD" for name in names[0].split("..", 1)]
    if len(names) > 2:
        raise click.UsageError("bisect takes two commits; put the command after --")
    good, bad = (name if name != "." else "HEAD" for name in [*names, "HEAD"][:2])
    return Lead(good, bad, wanted)
