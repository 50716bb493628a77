"""`abreast demo`"""

import tempfile
from pathlib import Path

import click

from abreast.cli.options import json_option, out_option
from abreast.errors import EXIT_NOT_DONE, EXIT_PASSED


@click.command()
@out_option
@json_option
def demo(out: Path | None, as_json: bool) -> int:
    """Make a repository with one real slowdown, one speed-up and one harmless edit, and compare its two commits.

    Exits with 0 when abreast has told the three apart.
    """
    from abreast.cli.output import console, show_result
    from abreast.comparison import compare
    from abreast.report.progress import ProgressDisplay
    from abreast.setup.demo import STORY, make_demo, surprises

    narrator = console(stderr=as_json)
    narrator.print(STORY, soft_wrap=True)
    with (
        tempfile.TemporaryDirectory(prefix="abreast-demo-") as folder,
        ProgressDisplay(console(stderr=True)) as progress,
    ):
        report = compare(make_demo(Path(folder).resolve(), out and out.absolute()), progress)
    show_result(report, as_json=as_json)
    if report.sampling and report.sampling.signal:
        return report.exit_code
    if missed := surprises(report):
        narrator.print(f"\nThe demo did not go as told: {'; '.join(missed)}.", soft_wrap=True)
        return EXIT_NOT_DONE
    narrator.print(
        "\nabreast caught the slowdown, so in CI this change would fail the gate (exit 1).\n"
        "Now try it in a repository of yours:  abreast compare main -- python bench.py",
        soft_wrap=True,
    )
    return EXIT_PASSED
