import click

from abreast.cli.command import Command
from abreast.cli.options import config_option
from abreast.cli.storing import archive_here, backup_option, pull_request_option, store_option, testbed_option, warn
from abreast.config.flags import StoreFlags
from abreast.system.streams import say


@click.command(cls=Command)
@pull_request_option
@click.option("--commit", metavar="REV", help="The runs of this commit, as when its machine was faulty.")
@store_option
@testbed_option
@backup_option
@config_option
def drop(pull_request: int | None, commit: str | None, store: StoreFlags) -> None:
    """Remove runs from the store and its backups. In a git store they stay in the branch's older commits."""
    from abreast.history.record import drop

    if not (pull_request or commit):
        raise click.UsageError("say which runs to drop, with --pull-request or --commit")
    done = drop(archive := archive_here(store), pull_request=pull_request, commit=commit)
    warn(archive.all_diagnostics())
    say(done)
