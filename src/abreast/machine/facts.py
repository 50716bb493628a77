"""What kind of machine this is."""

import os
import platform
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from abreast.machine.devices.discovery import AUTO, find_devices
from abreast.model.run import Context


def context_here(testbed: str | None, devices: Mapping[str, str] | None = None) -> Context:
    """Describe this machine. `devices` are the facts of the leased accelerators; by default, of the visible ones."""
    if devices is None:
        found = find_devices(AUTO, [os.environ], [])
        devices = found.facts if found else {}
    accelerator = re.findall(r"[a-z0-9.]+", " ".join(devices.get(fact, "") for fact in ("gpu", "driver")).lower())
    facts = {"os": platform.system(), "arch": platform.machine(), "cpu": cpu_model(), "cores": str(os.cpu_count())}
    description = " ".join([facts["os"], facts["arch"], facts["cpu"]]).lower()
    words = re.sub(r"\((?:r|tm)\)|\bcpu\b|\bprocessor\b|@.*", " ", description)
    return Context(
        testbed=testbed or "-".join([*words.split(), f"{facts['cores']}core", *accelerator]),
        time=datetime.now(UTC).isoformat(timespec="seconds"),
        machine=facts | dict(devices),
    )


def cpu_model() -> str:
    with suppress(OSError):
        if found := re.search(r"^model name\s*:\s*(.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return found[1]
    return platform.processor()
