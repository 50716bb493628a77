"""`abreast drop`"""

from typing import Any

import click

from abreast.cli.options import config_option
from abreast.cli.storing import (
    archive_from,
    backup_option,
    pull_request_option,
    store_option,
    tell,
    testbed_option,
    warn,
)


@click.command()
@pull_request_option
@click.option("--commit", metavar="REV", help="The runs of this commit, as when its machine was sick.")
@store_option
@testbed_option
@backup_option
@config_option
def drop(**flags: Any) -> None:
    """Remove runs from the store and its backups. In a git store they stay in the branch's older commits."""
    from abreast.history import record as workflow
    from abreast.model.numbers import counted

    if not (flags["pull_request"] or flags["commit"]):
        raise click.UsageError("say which runs to drop, with --pull-request or --commit")
    archive = archive_from(flags)
    dropped = workflow.drop(archive, pull_request=flags["pull_request"], commit=flags["commit"])
    warn(archive.all_warnings())
    tell(f"Dropped {counted(len(dropped), 'run')} from {archive.stores[0].where}.")
