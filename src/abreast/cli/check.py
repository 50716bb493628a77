"""`abreast check`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from abreast.cli.options import (
    PERCENT,
    TIME,
    all_option,
    file_options,
    json_option,
    out_option,
    read_options_from,
    report_only_option,
    threshold_option,
)
from abreast.cli.storing import (
    archive_from,
    commit_option,
    fact_options,
    facts_from,
    limits_option,
    store_option,
    tell,
    tell_recorded,
    testbed_option,
    warn,
)
from abreast.errors import EXIT_NOT_DONE, JobError

if TYPE_CHECKING:
    from abreast.config.flags import Request
    from abreast.history.archive import Archive
    from abreast.model.report import Report

_NOT_FILES = ("last-good", "limits", "last:", "best:")
_SETTINGS = (
    *("against", "threshold", "same", "report_only", "any_machine", "require_baseline"),
    *("sigmas", "drift", "drift_threshold", "limits", "gate_from", "confirm_base"),
)


class _WithManyBaselines(click.Command):
    """Lets a shell's `--against old/*.json` work: every plain word after the flag is one more baseline."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args and {"--confirm", "--confirm-base"} & set(args) else len(args)
        args, ctx.meta["command"] = args[:split], args[split + 1 :]
        spelt: list[str] = []
        for word in args:
            follows_baseline = spelt[-2:-1] == ["--against"] or "".join(spelt[-1:]).startswith("--against=")
            follows_file = follows_baseline and not spelt[-1].removeprefix("--against=").startswith(_NOT_FILES)
            spelt += ["--against", word] if follows_file and not word.startswith("-") else [word]
        try:
            return super().parse_args(ctx, spelt)
        except click.MissingParameter:  # As in `--against OLD NEW`.
            return super().parse_args(ctx, args)


@click.command(cls=_WithManyBaselines)
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False, allow_dash=True))
@click.option(
    "--against",
    required=True,
    multiple=True,
    metavar="BASELINE",
    help="Files, a folder, last-good, last:N, best:N or limits.",
)
@threshold_option
@click.option(
    "--sigmas",
    type=click.FloatRange(0, 1e6, min_open=True),
    metavar="K",
    help="With last:N, allow K standard deviations.",
)
@click.option("--drift", metavar="REV|N", help="Also hold each series to its level at this tag, or N runs ago.")
@click.option("--drift-threshold", **PERCENT, help="The drift that fails.  [default: twice the threshold]")
@click.option(
    "--confirm", is_flag=True, help="Race the suspects against the baseline's commit. A command may follow --."
)
@click.option("--confirm-base", is_flag=True, help="As --confirm, but race a pull request against its own base.")
@click.option("--budget", **TIME, help="Measuring time for --confirm.")
@click.option("--record", is_flag=True, help="Add the run to the history, with its verdict.")
@click.option("--require-baseline", is_flag=True, help="Fail if there is no baseline yet.")
@limits_option
@click.option("--gate-from", metavar="base|head|REV", help="Whose thresholds, limits and gate settings count.")
@store_option
@testbed_option
@commit_option
@fact_options
@file_options
@click.option("--any-machine", is_flag=True, help="Compare even if the runs are from different machines.")
@click.option("--same", is_flag=True, help="Allow a file to be compared with itself.")
@report_only_option
@out_option
@json_option
@all_option
def check(**flags: Any) -> int:
    """Judge the results in FILES, or in a folder, against a baseline, and give the same report as compare.

    \b
        abreast check new.json --against old.json
        abreast check new.json --against last:20 --record
    """
    from abreast.check import check as workflow
    from abreast.cli.output import console, show_result
    from abreast.config.reading import reader_for
    from abreast.report.progress import ProgressDisplay
    from abreast.report.saved import clear_out_folder, write_report

    flags["confirm"] |= flags["confirm_base"]
    files = [path / "run.json" if (path / "run.json").is_file() else path for path in flags["files"]]
    if flags["out"]:
        clear_out_folder(flags["out"])
    reader = reader_for(flags["config"], flags["benchmark"], read_options_from(flags, flags["form"]))
    archive = archive_from(flags)
    settings = {key: flags[key] for key in _SETTINGS}
    question = workflow.Question(files, facts=facts_from(flags), race=_race(flags), **settings)
    with ProgressDisplay(console(stderr=True), quiet=not flags["confirm"]) as progress:
        report = workflow.check(question, reader, archive, progress)
    if flags["out"]:
        write_report(report, flags["out"])
    show_result(report, as_json=flags["as_json"], everything=flags["everything"])
    is_interrupted = report.sampling and report.sampling.signal
    is_kept = not flags["record"] or is_interrupted or _record(report, archive, flags)
    return report.exit_code or (0 if is_kept else EXIT_NOT_DONE)


def _race(flags: dict[str, Any]) -> "Request | None":
    from abreast.config.flags import Request

    if not flags["confirm"]:
        return None
    command = click.get_current_context().meta["command"]
    return Request(
        folder=Path.cwd(),
        command=command,
        config=flags["config"],
        settings={key: flags[key] for key in ("threshold", "budget", "testbed") if flags[key] is not None},
        read=read_options_from(flags, flags["form"]) if command else None,
        gate_from=flags["gate_from"],
    )


def _record(report: "Report", archive: "Archive", flags: dict[str, Any]) -> bool:
    """A store that cannot be reached must not hide the verdict, which is out by now."""
    from abreast.history.record import record, runs_of
    from abreast.report.terminal import log_lines

    said = len(archive.warnings)
    try:
        recorded = record(archive, runs_of(report), facts_from(flags))
    except JobError as error:
        tell(f"Error: {error}", *log_lines(error.log), to_log=True)
        return False
    warn(archive.warnings[said:])
    tell_recorded(recorded, archive, to_log=True)
    return True
