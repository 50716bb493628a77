"""`abreast explain`"""

from pathlib import Path
from typing import Any

import click

from abreast.cli.options import TIME, json_option
from abreast.cli.racing import WithCommand, racing_options, request_from

profiler_option = click.option(
    "--profiler",
    metavar="NAME",
    help="py-spy, perf, callgrind, or a command that writes to {profile}.  [default: by the benchmark]",
)
_PROFILES: dict[str, Any] = {"type": click.Path(path_type=Path), "metavar": "PATH", "multiple": True}


@click.command(cls=WithCommand)
@click.argument("revisions", nargs=-1, metavar="[BASE [HEAD]] [-- COMMAND]")
@profiler_option
@click.option("--base-profile", **_PROFILES, help="A profile of base that is already written; one for each run.")
@click.option("--head-profile", **_PROFILES, help="The same, for head.")
@click.option("--sample-time", **TIME, help="What a count of 1 stands for in folded stacks, such as 10ms.")
@click.option("--diff", metavar="BASE..HEAD", help="With profiles: mark the functions that this diff touches.")
@racing_options
@click.option("--merge", is_flag=True, help="Profile HEAD merged into BASE.")
@click.option("--same", is_flag=True, help="Allow a side to be compared with itself.")
@click.option(
    "--out", type=click.Path(path_type=Path), metavar="DIR", help="Write flame.svg and explanation.json here."
)
@json_option
@click.option("--all", "everything", is_flag=True, help="List more functions, also those within the noise.")
def explain(**flags: Any) -> int:
    """Build BASE and HEAD as compare does, profile COMMAND or the config's benchmarks on both, and list the functions
    whose own cost grew most.

    BASE and HEAD may also be two files: folded stacks, Callgrind's output, or kernel times from Nsight Systems or
    rocprof.

    \b
        abreast explain main -- python bench.py
        abreast explain old_kernel_stats.csv new_kernel_stats.csv
    """
    from abreast.cli.output import console, show_lines
    from abreast.explain import explain as workflow
    from abreast.explain.from_files import explain_files, folder_for, write_explained
    from abreast.explain.profilers.choice import profiler_named
    from abreast.explain.text import explained_lines
    from abreast.report.progress import ProgressDisplay

    request = request_from(flags, flags["revisions"])
    files = _profiles(flags, has_command=bool(request.command))
    folder = folder_for(request.out)
    if files:
        explained = explain_files(*files, flags["sample_time"], flags["diff"])
    else:
        profiler = profiler_named(flags["profiler"]) if flags["profiler"] else None
        with ProgressDisplay(console(stderr=True), quiet=flags["quiet"]) as progress:
            explained = workflow.explain(request, profiler, progress)
    write_explained(explained, folder)
    show_lines(explained_lines(explained, everything=flags["everything"]), explained if flags["as_json"] else None)
    return 0


def _profiles(flags: dict[str, Any], *, has_command: bool) -> tuple[list[Path], list[Path]] | None:
    names, base, head = flags["revisions"], list(flags["base_profile"]), list(flags["head_profile"])
    if len(names) > 2:
        raise click.UsageError("explain takes one base and one head; put the command after --")
    are_files = [Path(name).exists() and not Path(name).is_dir() for name in names]
    if len(names) == 2 and any(are_files) and not (base or head or has_command):
        return [Path(names[0])], [Path(names[1])]
    if not (base or head):
        if flags["sample_time"] or flags["diff"] or (any(are_files) and not has_command):
            raise click.UsageError("name two profiles, base's and head's; or put a command after --")
        return None
    if not (base and head):
        raise click.UsageError("give both --base-profile and --head-profile")
    if names or has_command:
        raise click.UsageError("profiles that are already written need no sides and no command; for a diff, use --diff")
    return base, head
