"""`abreast doctor`"""

from typing import Any

import click

from abreast.cli.options import json_option
from abreast.cli.racing import WithCommand, racing_options, request_from
from abreast.errors import EXIT_NOT_DONE, EXIT_PASSED


@click.command(cls=WithCommand)
@click.argument("revision", required=False, metavar="[REVISION] [-- COMMAND]")
@racing_options
@click.option("--no-write", is_flag=True, help='Leave the config alone, where it could gain measure = "duet".')
@click.option("--restore", is_flag=True, help="Only restore device clocks that a killed job left locked.")
@json_option
def doctor(**flags: Any) -> int:
    """Check the config, the tools and the machine, and race REVISION (the working tree) against itself.

    Says for each benchmark what change can be resolved in what time. Tries each as a duet, and writes that into the
    config where it is safe.
    """

    from abreast.cli.output import console
    from abreast.setup.checkup import checkup_text
    from abreast.setup.doctor import restore
    from abreast.system.streams import as_json, write_out

    if flags["restore"]:
        checkup = restore()
    else:
        from abreast.report.progress import ProgressDisplay
        from abreast.setup import doctor as workflow

        request = request_from(flags, [flags["revision"]] if flags["revision"] else [])
        with ProgressDisplay(console(stderr=True), quiet=flags["quiet"]) as progress:
            checkup = workflow.doctor(request, progress, write=not flags["no_write"])
    write_out(f"{as_json(checkup)}\n" if flags["as_json"] else checkup_text(checkup))
    return EXIT_PASSED if checkup.passed else EXIT_NOT_DONE
