"""The flags of every command that builds and runs benchmarks."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from abreast.cli.options import TIME, VARIABLE, F, config_option, read_options_from, reading_options, threshold_option
from abreast.errors import InputError

if TYPE_CHECKING:
    from abreast.config.flags import Request

_SETTINGS = ("threshold", "budget", "deadline", "timeout", "warmup", "measure", "pin", "seed", "testbed")


class WithCommand(click.Command):
    """Keeps what follows `--` apart from the revisions before it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[split + 1 :]
        return super().parse_args(ctx, args[:split])


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*([0-9]{1,4})\s*/\s*([0-9]{1,4})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"{text!r} is no shard; write 2/8 for the second of eight, counting from 1")
    return int(found[1]), int(found[2])


def racing_options(command: F) -> F:
    options = [
        threshold_option,
        click.option("--budget", **TIME, help="Measuring time, such as 10m.  [default: from the first runs]"),
        click.option("--deadline", **TIME, help="Time for the whole job, builds included."),
        click.option("--max-runs", type=click.IntRange(min=1), help="A budget in runs, over all benchmarks and sides."),
        click.option("--timeout", **TIME, help="Time for one run.  [default: 1h]"),
        click.option(
            "--warmup", type=click.IntRange(min=0), help="Runs on each side that are not counted.  [default: 1]"
        ),
        click.option("--build", metavar="COMMAND", help="Build each side with this shell command."),
        click.option("--python", is_flag=True, help="Install the project in a uv environment for each side."),
        click.option("--launcher", metavar="COMMAND", help="Start every command through this one, such as numactl."),
        click.option("--base-env", **VARIABLE, help="A variable for base."),
        click.option("--head-env", **VARIABLE, help="A variable for the heads."),
        click.option("--head-files", metavar="PATH", multiple=True, help="Use head's copy of this on every side."),
        click.option(
            "--measure",
            type=click.Choice(["wall", "cpu", "duet", "instructions"]),
            help="What gates. duet runs the sides at once on one core, and compares CPU time.  [default: wall]",
        ),
        click.option("--pin", metavar="CORES", help="Run the benchmarks on these cores only, such as 2,4-7."),
        click.option("--read", metavar="FORMAT", help="Read the numbers that it gives: auto, or the name of a format."),
        click.option("--read-file", metavar="PATH", help="Read them from this file, which the command writes."),
        reading_options,
        click.option("--only", metavar="PATTERN", multiple=True, help="Run only the benchmarks that match."),
        click.option("--shard", type=_shard, metavar="I/N", help="Run part I of N of the suite, counted from 1."),
        click.option(
            "--durations", type=click.Path(path_type=Path), metavar="FILE", help="Balance the shards by this file."
        ),
        click.option("--seed", type=int, help="Fixes the order of runs.  [default: random]"),
        click.option("--testbed", metavar="NAME", help="The name of this kind of machine."),
        config_option,
        click.option("-q", "--quiet", is_flag=True, help="Show no progress."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def request_from(flags: Mapping[str, Any], revisions: Sequence[str]) -> "Request":
    """For a command of the class WithCommand that has the racing options."""
    from abreast.config.flags import Request
    from abreast.config.schema import RecipeTable

    read = read_options_from(flags, flags["read"], flags["read_file"])
    if read and not (read.format or read.file or read.regex):
        raise click.UsageError("--unit and --better describe numbers that are read; add --read or --regex")
    return Request(
        folder=Path.cwd(),
        revisions=revisions,
        command=click.get_current_context().meta["command"],
        config=flags["config"],
        settings={key: flags[key] for key in _SETTINGS if flags[key] is not None},
        recipe=RecipeTable(build=flags["build"], python=flags["python"] or None, launcher=flags["launcher"]),
        base_env=dict(flags["base_env"]),
        head_env=dict(flags["head_env"]),
        read=read,
        only=flags["only"],
        head_files=flags["head_files"],
        merge=flags.get("merge", False),
        same=flags.get("same", False),
        report_only=flags.get("report_only", False),
        max_runs=flags["max_runs"],
        out=flags["out"].absolute() if flags.get("out") else None,
        gate_from=flags.get("gate_from"),
        shard=flags["shard"],
        durations=flags["durations"],
    )
