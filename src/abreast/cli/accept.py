"""`abreast accept`"""

from typing import Any

import click

from abreast.cli.options import config_option
from abreast.cli.storing import archive_from, as_text, backup_option, store_option, tell, testbed_option, warn


@click.command()
@click.argument("patterns", nargs=-1, required=True, type=as_text, metavar="PATTERN...")
@click.option("--reason", required=True, type=as_text, metavar="TEXT", help="Why. It is kept, and shown in reports.")
@click.option("--commit", metavar="REV", help="The first commit with the new level.  [default: see above]")
@click.option("--metric", default="*", type=as_text, metavar="PATTERN", help="Only these metrics.")
@store_option
@testbed_option
@backup_option
@config_option
def accept(**flags: Any) -> None:
    """Start the series that match anew, from the branch's last run if that failed, and otherwise from HEAD.

    \b
        abreast accept 'parse/*' --reason "it now checks bounds"
    """
    from abreast.history import accept as workflow

    archive = archive_from(flags)
    commit, count = workflow.accept(
        archive, flags["patterns"], metric=flags["metric"], reason=flags["reason"], revision=flags["commit"]
    )
    warn(archive.all_warnings())
    tell(f"Accepted the level of {count:,} series from {commit[:12] if commit else 'the last run'} on.")
