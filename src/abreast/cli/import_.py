"""`abreast import`"""

from pathlib import Path
from typing import Any

import click

from abreast.cli.options import config_option
from abreast.cli.storing import (
    archive_from,
    as_text,
    backup_option,
    facts_from,
    label_option,
    store_option,
    tell,
    testbed_option,
    warn,
)


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@store_option
@testbed_option
@click.option("--branch", type=as_text, metavar="NAME", help="The branch that the runs are of.")
@label_option
@backup_option
@click.option("--unit", help="The unit of numbers that have none.")
@click.option("--better", type=click.Choice(["lower", "higher"]), help="The direction of every series.")
@config_option
def import_(**flags: Any) -> None:
    """Store every run in PATHS: a data.js, asv's results folder, a table, or what `abreast history` exported.

    \b
        abreast import dev/bench/data.js --testbed ubuntu-latest
    """
    from abreast.formats.read_options import ReadOptions
    from abreast.history.importers.importing import import_runs
    from abreast.model.numbers import counted

    archive = archive_from(flags)
    hints = ReadOptions(unit=flags["unit"] or "", better=flags["better"])
    recorded = import_runs(archive, flags["paths"], hints, facts_from(flags))
    warn(archive.warnings)
    new = sum(one.is_new for one in recorded)
    testbeds = ", ".join(sorted({one.entry.testbed for one in recorded}))
    known = f" {len(recorded) - new:,} were there already." if new < len(recorded) else ""
    tell(f"Imported {counted(new, 'run')} of {testbeds} into {archive.stores[0].where}.{known}")
