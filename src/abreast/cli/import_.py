from pathlib import Path

import click

from abreast.cli.command import Command
from abreast.cli.options import config_option
from abreast.cli.storing import archive_here, as_utf8, backup_option, label_option, store_option, testbed_option, warn
from abreast.config.flags import ReadFlags, RunMetadata, StoreFlags
from abreast.model.numbers import counted
from abreast.system.streams import say


@click.command("import", cls=Command)
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@store_option
@testbed_option
@click.option("--branch", type=as_utf8, metavar="NAME", help="The branch that the runs are of.")
@label_option
@backup_option
@click.option("--unit", help="The unit of numbers that have none.")
@click.option("--better", type=click.Choice(["lower", "higher"]), help="The direction of every series.")
@config_option
def import_(paths: tuple[Path, ...], store: StoreFlags, facts: RunMetadata, reading: ReadFlags) -> None:
    """Store every run in PATHS: a data.js, asv's results folder, a table, or what `abreast history` exported.

    \b
        abreast import dev/bench/data.js --testbed ubuntu-latest
    """
    from abreast.formats.read_options import ReadOptions
    from abreast.history.importers.importing import import_runs

    options = ReadOptions(unit=reading.unit or "", better=reading.better)
    recorded = import_runs(archive := archive_here(store), paths, options, facts)
    warn(archive.diagnostics)
    new = sum(one.is_new for one in recorded)
    testbeds = ", ".join(sorted({one.entry.testbed for one in recorded}))
    known = f" {len(recorded) - new:,} were there already." if new < len(recorded) else ""
    say(f"Imported {counted(new, 'run')} of {testbeds} into {archive.stores[0].where}.{known}")
