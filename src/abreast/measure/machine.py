"""What kind of machine this is."""

import os
import platform
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from abreast.model.run import Context


def context_here(testbed: str | None) -> Context:
    facts = {"os": platform.system(), "arch": platform.machine(), "cpu": _cpu_model(), "cores": str(os.cpu_count())}
    words = re.sub(
        r"\((?:r|tm)\)|\bcpu\b|\bprocessor\b|@.*", " ", " ".join([facts["os"], facts["arch"], facts["cpu"]]).lower()
    )
    return Context(
        testbed=testbed or "-".join([*words.split(), f"{facts['cores']}core"]),
        time=datetime.now(UTC).isoformat(timespec="seconds"),
        machine=facts,
    )


def _cpu_model() -> str:
    with suppress(OSError):
        if found := re.search(r"^model name\s*:\s*(.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return found[1]
    return platform.processor()
