"""Asking a vendor's command-line tool."""

import json
import re
from typing import Any

from abreast.machine.devices.device import DeviceError
from abreast.system.process import run

_TIMEOUT = 60.0


def tell(*argv: str) -> str:
    printed = bytearray()
    # As a clean-up, so that clocks are restored after a signal too.
    finished = run(argv, stdout=printed.extend, timeout=_TIMEOUT, cleanup=True)
    if not finished.ok:
        said = finished.tail.strip().rpartition("\n")[2][:200]
        raise DeviceError(f"`{' '.join(argv)}` {finished.ending}" + (f": {said}" if said else ""))
    return printed.decode(errors="replace")


def ask(*argv: str) -> Any:
    """The JSON that it prints, among any warnings."""
    printed = tell(*argv)
    for start in re.finditer(r"^[ \t\ufeff]*(?=[\[{])", printed[:10_000], re.MULTILINE):
        try:
            return json.JSONDecoder().raw_decode(printed, start.end())[0]
        except (ValueError, RecursionError):
            continue
    raise DeviceError(f"`{' '.join(argv)}` printed no JSON")


def at(document: object, *keys: str) -> Any:
    """None where a part is missing, or is a string such as "N/A" in place of a table."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return None if document == "N/A" else document


def number(reading: object) -> float | None:
    """From 45, " 45", "(1700Mhz)" or {"value": 45, "unit": "C"}."""
    value = reading.get("value") if isinstance(reading, dict) else reading
    found = re.search(r"-?\d+(?:\.\d+)?", str(value)) if isinstance(value, int | float | str) else None
    return float(found[0]) if found else None


def tables(listing: object) -> list[dict[str, Any]]:
    return [one for one in listing if isinstance(one, dict)] if isinstance(listing, list) else []
