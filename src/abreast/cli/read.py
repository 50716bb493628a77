from pathlib import Path

import click

from abreast.cli.command import Command
from abreast.cli.options import RESULT_FILE, file_options, json_option, project_here
from abreast.config.flags import ReadFlags, Revisions, View


@click.command(cls=Command)
@click.argument("files", nargs=-1, required=True, type=RESULT_FILE)
@file_options
@json_option
def read(files: tuple[Path, ...], config: Path | None, reading: ReadFlags, view: View) -> None:
    """Show the series in FILES, which may be folders, or - for standard input. With --json, print them as a run."""
    from abreast.ci.providers.detect import job_here
    from abreast.cli.output import show_run
    from abreast.config.load import config_for
    from abreast.config.reading import read_results

    found = config_for(Path.cwd(), config)
    if job_here().is_before_merge:  # The run may go on to be judged, so base's config says how it is read.
        project = project_here(config).judged(None, Revisions(alone=True), runs_benchmarks=False)
        found = project.config, project.file
    show_run(read_results(files, *found, reading), view)
