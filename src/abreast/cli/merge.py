from collections.abc import Sequence
from pathlib import Path

import click

from abreast.cli.command import Command
from abreast.cli.options import all_option, json_option, out_option
from abreast.config.flags import View


@click.command(cls=Command)
@click.argument("paths", nargs=-1, required=True, metavar="REPORT...", type=click.Path(path_type=Path, readable=False))
@click.option("--expect", metavar="TESTBED", multiple=True, help="A testbed that must have delivered a report.")
@out_option
@json_option
@all_option
def merge(paths: Sequence[Path], expect: Sequence[str], out: Path | None, view: View) -> int:
    """Join each REPORT, a report.json or a folder with any number of them, and apply the gates of the whole suite.

    A shard or a testbed that is missing is named, and prevents a pass.

    \b
        abreast merge parts --out joined
    """
    from abreast.cli.output import show_result
    from abreast.merge import merge

    show_result(report := merge(paths, expect, out), view)
    return report.exit_code
