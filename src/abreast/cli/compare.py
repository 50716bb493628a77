"""`abreast compare`"""

from pathlib import Path
from typing import Any

import click

from abreast.cli.options import (
    TIME,
    VARIABLE,
    all_option,
    config_option,
    hints_from,
    json_option,
    out_option,
    reading_options,
    report_only_option,
    threshold_option,
)

_SETTINGS = ("threshold", "budget", "deadline", "timeout", "warmup", "measure", "seed", "testbed")


class _WithCommand(click.Command):
    """Keeps what follows `--` apart from the revisions before it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[split + 1 :]
        return super().parse_args(ctx, args[:split])


@click.command(cls=_WithCommand, short_help="Build the sides, race them and judge the change.")
@click.argument("revisions", nargs=-1, metavar="[BASE [HEAD]...] [-- COMMAND]")
@threshold_option
@click.option("--budget", **TIME, help="Measuring time, such as 10m.  [default: from the first runs]")
@click.option("--deadline", **TIME, help="Time for the whole job, builds included.")
@click.option("--max-runs", type=click.IntRange(min=1), help="A budget in runs, over all benchmarks and sides.")
@click.option("--timeout", **TIME, help="Time for one run.  [default: 1h]")
@click.option("--warmup", type=click.IntRange(min=0), help="Runs on each side that are not counted.  [default: 1]")
@click.option("--build", metavar="COMMAND", help="Build each side with this shell command.")
@click.option("--python", is_flag=True, help="Install the project in a uv environment for each side.")
@click.option("--launcher", metavar="COMMAND", help="Start every command through this one, such as numactl.")
@click.option("--base-env", **VARIABLE, help="A variable for base.")
@click.option("--head-env", **VARIABLE, help="A variable for the heads.")
@click.option("--head-files", metavar="PATH", multiple=True, help="Use head's copy of this on every side.")
@click.option("--merge", is_flag=True, help="Measure HEAD merged into BASE.")
@click.option("--same", is_flag=True, help="Allow a side to be compared with itself.")
@click.option("--measure", type=click.Choice(["wall", "cpu"]), help="Which time of the process gates.  [default: wall]")
@click.option("--read", metavar="FORMAT", help="Read the numbers that it gives: auto, or the name of a format.")
@click.option("--read-file", metavar="PATH", help="Read them from this file, which the command writes.")
@reading_options
@click.option("--only", metavar="PATTERN", multiple=True, help="Run only the benchmarks that match.")
@report_only_option
@click.option("--seed", type=int, help="Fixes the order of runs.  [default: random]")
@click.option("--testbed", metavar="NAME", help="The name of this kind of machine, for the report.")
@config_option
@out_option
@json_option
@all_option
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
@click.pass_context
def compare(context: click.Context, /, **flags: Any) -> int:
    """Build BASE and HEAD, run COMMAND or the config's benchmarks on both in random order, and judge the change.

    BASE defaults to the merge base with the default branch, and HEAD to the working tree with its uncommitted edits.
    Each is a revision, a [side.NAME] of the config, a folder that is already built (./build), or . for the working
    tree.

    \b
        abreast compare main -- python bench.py
    """
    from abreast.cli.output import console, show_result
    from abreast.config.schema import RecipeTable
    from abreast.render.progress import ProgressDisplay
    from abreast.workflows import compare as workflow
    from abreast.workflows.plan import Request

    read = hints_from(flags, flags["read"], flags["read_file"])
    if read and not (read.format or read.file or read.regex):
        raise click.UsageError("--unit and --better describe numbers that are read; add --read or --regex")
    request = Request(
        folder=Path.cwd(),
        revisions=flags["revisions"],
        command=context.meta["command"],
        config=flags["config"],
        settings={key: flags[key] for key in _SETTINGS if flags[key] is not None},
        recipe=RecipeTable(build=flags["build"], python=flags["python"] or None, launcher=flags["launcher"]),
        base_env=dict(flags["base_env"]),
        head_env=dict(flags["head_env"]),
        read=read,
        only=flags["only"],
        head_files=flags["head_files"],
        merge=flags["merge"],
        same=flags["same"],
        report_only=flags["report_only"],
        max_runs=flags["max_runs"],
        out=flags["out"] and flags["out"].absolute(),
    )
    with ProgressDisplay(console(stderr=True), quiet=flags["quiet"]) as progress:
        report = workflow.compare(request, progress)
    show_result(report, as_json=flags["as_json"], everything=flags["everything"])
    return report.exit_code
