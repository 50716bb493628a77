"""The flags of every command that touches the history."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from abreast.cli.options import F
from abreast.errors import InputError
from abreast.system.streams import say

if TYPE_CHECKING:
    from abreast.history.archive import Archive, Facts
    from abreast.history.query import Choice
    from abreast.history.record import Recorded


def _moment(text: str) -> datetime:
    try:
        if days := re.fullmatch(r"(\d+) ?d(?:ays?)?", text):
            return datetime.now(UTC) - timedelta(int(days[1]))
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is no date; write it like 2026-01-31, 2026-01-31T06:00Z or 30d") from None


def _end(text: str) -> datetime:
    """A day counts to its end."""
    is_day = re.fullmatch(r"\d{4}-?\d\d-?\d\d", text)
    return _moment(text) + (timedelta(1, microseconds=-1) if is_day else timedelta())


def _label(text: str) -> tuple[str, str]:
    name, equals, value = as_text(text).partition("=")
    if not (equals and name):
        raise InputError(f"{text!r} is not of the form NAME=VALUE")
    return name, value


def as_text(word: str) -> str:
    """A shell can pass bytes that are no text, and JSON cannot hold those."""
    return word.encode(errors="replace").decode()


def _together(command: F, *options: Any) -> F:
    for option in reversed(options):
        command = option(command)
    return command


store_option = click.option(
    "--store", metavar="WHERE", help="A folder, a git URL or a remote.  [default: the branch abreast-history of origin]"
)
testbed_option = click.option("--testbed", type=as_text, metavar="NAME", help="The name of the kind of machine.")
backup_option = click.option("--backup", metavar="WHERE", multiple=True, help="A second store to keep up to date.")
label_option = click.option(
    "--label", "labels", type=_label, metavar="NAME=VALUE", multiple=True, help="A fact such as a toolchain's release."
)
pull_request_option = click.option(
    "--pull-request", "--pr", type=click.IntRange(min=1), metavar="N", help="The number of a pull request."
)
limits_option = click.option(
    "--limits",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="[default: abreast-limits.toml, beside the config]",
)
commit_option = click.option("--commit", metavar="REV", help="The commit that was measured.  [default: HEAD]")


def fact_options(command: F) -> F:
    """What is stored with a run."""
    return _together(
        command,
        click.option("--branch", type=as_text, metavar="NAME", help="Its branch.  [default: from CI, or from git]"),
        pull_request_option,
        click.option("--manual", is_flag=True, help="A one-off: keep it out of every baseline."),
        label_option,
        click.option("--link", type=as_text, metavar="URL", help="Its CI job.  [default: this one]"),
        backup_option,
    )


def choice_options(command: F) -> F:
    """Which stored runs are meant."""
    return _together(
        command,
        click.option("--branch", metavar="NAME", help="Only this branch's runs.  [default: HEAD's and the default's]"),
        click.option(
            "--since", type=_moment, metavar="DATE", help="From this day on, or for the last days, as in 30d."
        ),
        click.option("--until", type=_end, metavar="DATE", help="Up to the end of this day."),
    )


time_option = click.option("--time", type=_moment, metavar="DATE", help="When it was measured.  [default: now]")


def archive_from(flags: Mapping[str, Any]) -> "Archive":
    from abreast.history.archive import open_archive

    return open_archive(flags.get("config"), flags["store"], flags.get("testbed"), flags.get("backup") or ())


def facts_from(flags: Mapping[str, Any]) -> "Facts":
    from abreast.history.archive import Facts

    given = {key: flags[key] for key in ("commit", "branch", "pull_request", "manual", "link", "time") if key in flags}
    return Facts(**given, labels=dict(flags.get("labels") or ()))


def choice_from(flags: Mapping[str, Any]) -> "Choice":
    from abreast.history.query import Choice

    if flags.get("since") and flags.get("until") and flags["since"] > flags["until"]:
        raise click.UsageError("--since is later than --until; swap them")
    return Choice(**{key: flags[key] for key in Choice.__dataclass_fields__ if flags.get(key) is not None})


def tell(*lines: str, to_log: bool = False) -> None:
    say(*lines, stderr=to_log)


def warn(warnings: Sequence[str]) -> None:
    tell(*(f"Warning: {warning}" for warning in dict.fromkeys(warnings)), to_log=True)


def tell_recorded(recorded: Sequence["Recorded"], archive: "Archive", *, to_log: bool) -> None:
    for one in recorded:
        context, where = one.run.context, archive.stores[0].where
        line = f"pull request {context.pull_request}" if context.pull_request else context.branch
        facts = [f"{len(one.run.series):,} series", (context.commit or "")[:12], line, context.testbed]
        kind = ("passing" if one.entry.passed else "failed") + (" manual" if one.entry.kind == "manual" else "")
        start = "Recorded" if one.is_new else "Already stored, as"
        tell(f"{start} a {kind} run ({', '.join(filter(None, facts))}) in {where}.", to_log=to_log)
