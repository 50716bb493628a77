from pathlib import Path

import click

from abreast.cli.command import Command
from abreast.cli.options import RESULT_FILE, file_options, json_option
from abreast.config.flags import ReadFlags, View


@click.command(cls=Command)
@click.argument("files", nargs=-1, required=True, type=RESULT_FILE)
@file_options
@json_option
def read(files: tuple[Path, ...], config: Path | None, reading: ReadFlags, view: View) -> None:
    """Show the series in FILES, which may be folders, or - for standard input. With --json, print them as a run."""
    from abreast.cli.output import show_run
    from abreast.config.load import config_for
    from abreast.config.reading import read_results

    show_run(read_results(files, *config_for(Path.cwd(), config), reading), view)
