"""`abreast ci`: the steps of a CI workflow. Each flag can also be a variable, ABREAST_CI_ and its name."""

from pathlib import Path
from typing import Any

import click

from abreast.cli.options import config_option
from abreast.cli.publish import publishing_keys, publishing_options
from abreast.errors import InputError

_FOLDER: dict[str, Any] = {"type": click.Path(path_type=Path), "metavar": "DIR"}
_SETTINGS = {"auto_envvar_prefix": "ABREAST_CI"}

suite_option = click.option("--suite", metavar="NAME", help="The suite's name.")
store_option = click.option("--store", help="The history's store.")


@click.group()
def ci() -> None:
    """The steps that the action and the generated workflows run. Only `measure` runs the project's code."""


@ci.command(context_settings=_SETTINGS)
@click.option("--machines", default="", metavar="YAML", help="A list of machines, each of which gets a job.")
@click.option("--runs-on", default="ubuntu-latest", metavar="YAML", help="The runner's label, or a list of them.")
@click.option("--timeout-minutes", type=click.IntRange(min=1), default=60, help="The time limit of each job.")
@click.option("--against", metavar="BASELINE", help="The baseline that the measuring jobs will be given.")
@suite_option
@config_option
def start(machines: str, runs_on: str, timeout_minutes: int, against: str | None, **flags: Any) -> None:
    """Decide whether this event gets a run, and write the outputs that the later jobs need."""
    from abreast.ci.context import setting_here
    from abreast.ci.steps import start as ci_start
    from abreast.ci.steps.machines import entries_for, refuse_shards
    from abreast.cli.output import say

    setting = setting_here(flags["config"], publishing_keys(flags), say, may_lack=True)
    entries = entries_for(machines, runs_on, timeout_minutes)
    refuse_shards(entries, against)
    ci_start.start(setting, entries)


@ci.command(context_settings=_SETTINGS)
@click.option("--out", **_FOLDER, default="abreast-report", help="Where the report goes.  [default: abreast-report]")
@click.option("--against", metavar="BASELINE", help="Judge against stored runs or limits, in place of racing.")
@click.option("--gate-from", metavar="REV", default="base", help="Whose gate holds a pull request.  [default: base]")
@click.option("--args", default="", metavar="WORDS", help="More arguments for compare, or for run.")
@click.option("--check-args", default="", metavar="WORDS", help="More arguments for check.")
@click.option("--entry", metavar="JSON", help="This job's entry of the matrix that start gave.")
@store_option
@suite_option
@config_option
def measure(entry: str | None, config: Path | None, suite: str | None, **flags: Any) -> int:
    """Measure the change that this job is about, and leave a report whatever happens."""
    from abreast.ci.context import setting_here
    from abreast.ci.steps import measure as ci_measure
    from abreast.ci.steps.machines import read_entry
    from abreast.cli.output import say

    how = ci_measure.Measuring(entry=read_entry(entry) if entry else None, **flags)
    try:
        setting = setting_here(config, {"suite": suite}, say)
    except InputError as fault:
        ci_measure.report_fault(fault, how, suite, say)
        raise
    return ci_measure.measure(setting, how, _run)


@ci.command(context_settings=_SETTINGS)
@click.option("--parts", **_FOLDER, help="Where the measuring jobs' reports are.  [default: --out]")
@click.option(
    "--out", **_FOLDER, default="abreast-report", help="Where the joined one goes.  [default: abreast-report]"
)
@click.option("--record", is_flag=True, help="Add the runs to the history, unless they are a fork's.")
@click.option("--site", **_FOLDER, help="Write the dashboard here.")
@publishing_options
def finish(parts: Path | None, out: Path, record: bool, site: Path | None, **flags: Any) -> int:
    """Join the reports, store the runs, publish, and exit with the verdict."""
    from abreast.ci.context import setting_here
    from abreast.ci.publish.publish import PublishOptions
    from abreast.ci.steps import finish as ci_finish
    from abreast.cli.output import say, show_result

    setting = setting_here(flags["config"], publishing_keys(flags), say, may_lack=True)
    how = ci_finish.Finishing(parts or out, out, record, site)
    wishes = PublishOptions(
        flags["dry_run"], flags["alert"], flags["store"], flags["exit_zero"], token_is_optional=True
    )
    return ci_finish.finish(setting, how, wishes, _run, lambda report: show_result(report, as_json=False))


@ci.command(context_settings=_SETTINGS)
@click.option("--workflow", metavar="FILE", help="Delete the cancelled runs of this workflow, such as abreast.yml.")
@store_option
@config_option
def tidy(workflow: str | None, store: str | None, config: Path | None) -> int:
    """Drop the stored runs of a pull request that has just closed, and delete cancelled runs."""
    from abreast.ci.context import setting_here
    from abreast.ci.steps import tidy as ci_tidy
    from abreast.cli.output import say

    return ci_tidy.tidy(setting_here(config, {}, say, may_lack=True), workflow, store, _run)


def _run(args: list[str]) -> int:
    """In this process, so that a signal from the runner reaches it."""
    root = click.get_current_context().find_root().command
    try:
        return int(root.main(args, prog_name="abreast", standalone_mode=False) or 0)
    except click.ClickException as error:
        raise InputError(f"abreast {args[0]}: {error.format_message()}") from None
