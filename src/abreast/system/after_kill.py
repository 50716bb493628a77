"""What the watchdog runs once abreast has been killed: it ends what was running, and runs the cleanup commands."""

import json
import sys
from contextlib import suppress
from pathlib import Path

from abreast.system.process import run
from abreast.system.tree import end_marked

_TIMEOUT = 120.0  # Seconds for each cleanup command, as when abreast runs it.


def main(mark: int) -> None:
    entries = []
    with suppress(ValueError):  # The kill came in the middle of a write.
        sys.stdin.buffer.seek(0)
        entries = json.loads(sys.stdin.buffer.readline())
    end_marked(mark, [group for entry in entries for group in entry.get("groups", ())])
    for command in (entry for entry in reversed(entries) if "argv" in entry):
        run(command["argv"], cwd=Path(command["cwd"]), env=command["env"], timeout=_TIMEOUT, cleanup=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
