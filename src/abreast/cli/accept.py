import click

from abreast.cli.command import Command
from abreast.cli.options import PERCENT, config_option
from abreast.cli.storing import archive_here, as_utf8, backup_option, store_option, testbed_option, warn
from abreast.config.flags import StoreFlags
from abreast.system.streams import say


@click.command(cls=Command)
@click.argument("patterns", nargs=-1, required=True, type=as_utf8, metavar="PATTERN...")
@click.option("--reason", required=True, type=as_utf8, metavar="TEXT", help="It is stored, and shown in reports.")
@click.option("--commit", metavar="REV", help="The first commit with the new level.  [default: see above]")
@click.option("--up-to", **PERCENT, help="The largest loss that is intended.  [default: what that commit's run shows]")
@click.option("--metric", default="*", type=as_utf8, metavar="PATTERN", help="Only these metrics.")
@store_option
@testbed_option
@backup_option
@config_option
def accept(
    patterns: tuple[str, ...], reason: str, commit: str | None, up_to: float | None, metric: str, store: StoreFlags
) -> None:
    """Accept a new level for the series that match, from the branch's last run if that failed, or else from HEAD.

    \b
        abreast accept 'parse/*' --reason "it now checks bounds"
    """
    from abreast.history.accept import accept

    commit, count = accept(
        archive := archive_here(store), patterns, metric=metric, reason=reason, revision=commit, up_to=up_to
    )
    warn(archive.all_diagnostics())
    size = "the level of" if up_to is None else f"a loss of up to {100 * up_to:g}% in"
    say(f"Accepted {size} {count:,} series from {commit[:12] if commit else 'the last run'} on.")
