"""`abreast limits`"""

from pathlib import Path
from typing import Any

import click

from abreast.cli.options import PERCENT, file_options, read_options_from
from abreast.cli.storing import archive_from, choice_from, limits_option, store_option, tell, testbed_option, warn


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path, readable=False, allow_dash=True))
@limits_option
@click.option(
    "--last", type=click.IntRange(min=1), default=20, metavar="N", help="Stored runs to go by.  [default: 20]"
)
@click.option("--margin", **PERCENT, help="Room to leave.  [default: the threshold, or more for a noisy series]")
@click.option("--band", is_flag=True, help="Make new limits two-sided.")
@click.option("--prune", is_flag=True, help="Remove the limits of series that are gone.")
@click.option("--only", "patterns", metavar="PATTERN", multiple=True, help="Only the series that match.")
@store_option
@testbed_option
@file_options
def limits(**flags: Any) -> None:
    """Set limits from the results in FILES, or else from the last stored runs. Lines that still fit are left alone."""
    from abreast.config.reading import reader_for
    from abreast.history.baselines import renamed_in
    from abreast.history.limits import LimitOptions, limits_path, stored_runs, update_limits

    archive, choice = archive_from(flags), choice_from(flags)
    if flags["files"]:
        reader = reader_for(flags["config"], flags["benchmark"], read_options_from(flags, flags["form"]))
        runs = [renamed_in(reader.read(flags["files"]), archive.config.history.renamed)]
        runs[0].context.testbed = archive.testbed(runs[0].context.testbed)
    else:
        runs = stored_runs(archive, choice, flags["last"])
    path = limits_path(archive, flags["limits"])
    update = update_limits(path, runs, archive, choice, LimitOptions(flags["margin"], flags["band"], flags["prune"]))
    warn(archive.all_warnings())
    tell(
        f"{path}: {update.added:,} added, {update.changed:,} changed, {update.removed:,} removed, {update.kept:,} kept."
    )
