"""`abreast read`"""

from pathlib import Path
from typing import Any

import click

from abreast.cli.options import file_options, json_option, read_options_from


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False, allow_dash=True))
@file_options
@json_option
def read(**flags: Any) -> None:
    """Show the series in FILES, which may be folders, or - for standard input. With --json, print them as a run."""
    from abreast.cli.output import show_run
    from abreast.config.reading import reader_for

    reader = reader_for(flags["config"], flags["benchmark"], read_options_from(flags, flags["form"]))
    show_run(reader.read(flags["files"]), as_json=flags["as_json"])
