"""`abreast site`"""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from abreast.cli.options import config_option
from abreast.cli.storing import (
    archive_from,
    as_text,
    choice_from,
    choice_options,
    store_option,
    tell,
    testbed_option,
    warn,
)


@click.command()
@click.argument("patterns", nargs=-1, metavar="[PATTERN]...")
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Write the dashboard here.")
@click.option("--serve", is_flag=True, help="Preview it on 127.0.0.1, until Ctrl-C.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="[default: 8000, or any if that is taken]")
@click.option("--title", type=as_text, default="Benchmarks", help="The name on each page.  [default: Benchmarks]")
@click.option(
    "--days", type=click.IntRange(1, 36500), default=30, metavar="N", help='How long "lately" is.  [default: 30]'
)
@store_option
@testbed_option
@choice_options
@config_option
def site(**flags: Any) -> None:
    """Write a dashboard of the stored series whose names match, for GitHub Pages or any folder.

    \b
        abreast site --out public
        abreast site --serve
    """
    from abreast.history.dashboard.server import preview_server, serve_until_signal

    if not (flags["out"] or flags["serve"]):
        raise click.UsageError("name a folder with --out, or preview the dashboard with --serve")
    if flags["port"] is not None and not flags["serve"]:
        raise click.UsageError("--port goes with --serve")
    with ExitStack() as stack:
        folder = flags["out"] or Path(stack.enter_context(TemporaryDirectory(prefix="abreast-site-")))
        server = stack.enter_context(preview_server(folder, flags["port"])) if flags["serve"] else None
        _write(folder, flags)
        if server:
            tell(f"Serving it at http://127.0.0.1:{server.server_port}/ until Ctrl-C.")
            serve_until_signal(server)


def _write(folder: Path, flags: dict[str, Any]) -> None:
    from abreast.history.dashboard.build import build_site, check_folder
    from abreast.history.query import choose
    from abreast.model.numbers import counted

    check_folder(folder)
    archive = archive_from(flags)
    chosen = choose(archive, choice_from(flags))
    timelines = chosen.timelines()
    warn(archive.all_warnings() + ([] if timelines else [chosen.why_empty()]))
    build_site(timelines, folder, title=flags["title"], days=flags["days"])
    series = counted(len({trace.key for timeline in timelines for trace in timeline.traces}), "series")
    runs = counted(sum(len(timeline.runs) for timeline in timelines), "run")
    where = f", in {folder / 'index.html'}" if flags["out"] else ""
    tell(f"Made a dashboard of {series} from {runs} on {counted(len(timelines), 'testbed')}{where}.")
