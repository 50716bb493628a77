import tempfile
from dataclasses import replace
from pathlib import Path

import click

from abreast.cli.options import json_option, out_option
from abreast.config.flags import Flags, Revisions, View
from abreast.errors import EXIT_NOT_DONE, EXIT_PASSED


@click.command()
@out_option
@json_option
def demo(out: Path | None, as_json: bool) -> int:
    """Make a repository with one real slowdown, one speed-up and one harmless edit, and compare its two commits.

    Exits with 0 when abreast has judged all three correctly.
    """
    from abreast.cli.output import console, progress_display, show_result
    from abreast.comparison import compare
    from abreast.model.job import Job
    from abreast.report.saved import clear_out_folder
    from abreast.setup.demo import INTRODUCTION, make_demo, unexpected_verdicts
    from abreast.workspace.project import Project

    if out:
        clear_out_folder(out)
    screen = console(stderr=as_json)
    screen.print(INTRODUCTION, soft_wrap=True)
    with tempfile.TemporaryDirectory(prefix="abreast-demo-") as folder, progress_display() as progress:
        project, revisions = Project.at(make_demo(Path(folder)), None, Job()), Revisions(["main"])
        settings = replace(project.settings(Flags(out=out), revisions), cache=Path(folder).resolve() / "cache")
        report = compare(project, settings, revisions, progress)
    show_result(report, View(as_json))
    if report.signal:
        return report.exit_code
    if missed := unexpected_verdicts(report):
        screen.print(f"\nThe demo gave unexpected results: {'; '.join(missed)}.", soft_wrap=True)
        return EXIT_NOT_DONE
    screen.print(
        "\nabreast caught the slowdown, so in CI this change would fail the gate (exit 1).\n"
        "Now try it in a repository of yours:  abreast compare main -- python bench.py",
        soft_wrap=True,
    )
    return EXIT_PASSED
