from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from abreast.cli.command import Command
from abreast.cli.options import FOLDER, config_option
from abreast.cli.storing import archive_here, as_utf8, query_options, store_option, testbed_option, warn
from abreast.config.flags import Query, StoreFlags
from abreast.system.streams import say


@click.command(cls=Command)
@click.argument("patterns", nargs=-1, metavar="[PATTERN]...")
@click.option("--out", **FOLDER, help="Write the dashboard here.")
@click.option("--serve", is_flag=True, help="Preview it on 127.0.0.1, until Ctrl-C.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="[default: 8000, or any if that is taken]")
@click.option(
    "--title", type=as_utf8, default="Benchmarks", metavar="TEXT", help="The name on each page.  [default: Benchmarks]"
)
@click.option(
    "--days", type=click.IntRange(1, 36500), default=30, metavar="N", help='How long "lately" is.  [default: 30]'
)
@store_option
@testbed_option
@query_options
@config_option
def site(
    out: Path | None, serve: bool, port: int | None, title: str, days: int, query: Query, store: StoreFlags
) -> None:
    """Write a dashboard of the stored series whose names match, for GitHub Pages or any folder.

    \b
        abreast site --out public
        abreast site --serve
    """
    from abreast.history.dashboard.build import write_site
    from abreast.history.dashboard.server import preview_server, serve_until_signal

    if not (out or serve):
        raise click.UsageError("name a folder with --out, or preview the dashboard with --serve")
    if port is not None and not serve:
        raise click.UsageError("--port goes with --serve")
    with ExitStack() as stack:
        folder = out or Path(stack.enter_context(TemporaryDirectory(prefix="abreast-site-")))
        server = stack.enter_context(preview_server(folder, port)) if serve else None
        done = write_site(archive := archive_here(store), query, folder, title=title, days=days)
        warn(archive.all_diagnostics())
        say(f"{done}, in {out / 'index.html'}." if out else f"{done}.")
        if server:
            say(f"Serving it at http://127.0.0.1:{server.server_port}/ until Ctrl-C.")
            serve_until_signal(server)
