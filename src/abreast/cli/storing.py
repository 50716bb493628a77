"""The flags of every command that touches the history."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import click

from abreast.cli.command import together
from abreast.cli.options import PATH, project_here
from abreast.config.flags import Revisions, StoreFlags
from abreast.errors import InputError
from abreast.model.diagnostics import Diagnostic, warning_lines
from abreast.system.streams import say

if TYPE_CHECKING:
    from abreast.history.archive import Archive


def _time(text: str) -> datetime:
    try:
        if days := re.fullmatch(r"(\d+) ?d(?:ays?)?", text):
            return datetime.now(UTC) - timedelta(int(days[1]))
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a date; write it like 2026-01-31, 2026-01-31T06:00Z or 30d") from None


def _end_time(text: str) -> datetime:
    """Parse a time. A date alone means the end of that day."""
    is_day = re.fullmatch(r"\d{4}-?\d\d-?\d\d", text)
    return _time(text) + (timedelta(1, microseconds=-1) if is_day else timedelta())


def _label(text: str) -> tuple[str, str]:
    name, equals, value = as_utf8(text).partition("=")
    if not (equals and name):
        raise InputError(f"{text!r} is not of the form NAME=VALUE")
    return name, value


def as_utf8(word: str) -> str:
    """Replace bytes that are not UTF-8, which a shell can pass but JSON cannot hold."""
    return word.encode(errors="replace").decode()


store_option = click.option(
    "--store", metavar="WHERE", help="A folder, a git URL or a remote.  [default: the branch abreast-history of origin]"
)
testbed_option = click.option("--testbed", type=as_utf8, metavar="NAME", help="The name of the kind of machine.")
backup_option = click.option("--backup", metavar="WHERE", multiple=True, help="A second store to keep up to date.")
label_option = click.option(
    "--label", "labels", type=_label, metavar="NAME=VALUE", multiple=True, help="A fact such as a toolchain's release."
)
pull_request_option = click.option(
    "--pull-request", "--pr", type=click.IntRange(min=1), metavar="N", help="The number of a pull request."
)
limits_option = click.option(
    "--limits", type=PATH, metavar="FILE", help="[default: abreast-limits.toml, beside the config]"
)
commit_option = click.option("--commit", metavar="REV", help="The commit that was measured.  [default: HEAD]")


# What is stored with a run.
fact_options = together(
    click.option("--branch", type=as_utf8, metavar="NAME", help="Its branch.  [default: from CI, or from git]"),
    pull_request_option,
    click.option("--manual", is_flag=True, help="A one-off: keep it out of every baseline."),
    label_option,
    click.option("--link", type=as_utf8, metavar="URL", help="Its CI job.  [default: this one]"),
    backup_option,
)


# Which stored runs are meant.
query_options = together(
    click.option("--branch", metavar="NAME", help="Only this branch's runs.  [default: HEAD's and the default's]"),
    click.option("--since", type=_time, metavar="DATE", help="From this day on, or for the last days, as in 30d."),
    click.option("--until", type=_end_time, metavar="DATE", help="Up to the end of this day."),
)


time_option = click.option("--time", type=_time, metavar="DATE", help="When it was measured.  [default: now]")


def archive_here(flags: StoreFlags) -> "Archive":
    from abreast.history.archive import Archive

    return Archive(project_here(flags.config), flags)


def judged_archive(store: StoreFlags, gate_from: str | None, *, runs_benchmarks: bool) -> "Archive":
    """Return the archive under the config that judges the change, which in a pull request is base's."""
    from abreast.history.archive import Archive

    project = project_here(store.config).judged(gate_from, Revisions(alone=True), runs_benchmarks=runs_benchmarks)
    return Archive(project, store)


def warn(diagnostics: Iterable[Diagnostic]) -> None:
    say(*warning_lines(diagnostics), stderr=True)
