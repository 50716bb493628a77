"""Tenstorrent, through tt-smi."""

import shutil
from collections.abc import Mapping, Sequence
from typing import Any

from abreast.machine.devices.device import Device, DeviceError, Reading, picked
from abreast.machine.devices.tools import ask, at, number, tables

SECONDS_BETWEEN_READINGS = 2.0


def is_installed() -> bool:
    return shutil.which("tt-smi") is not None


def _snapshot() -> Any:
    return ask("tt-smi", "-s", "--snapshot_no_tty")


def _boards(snapshot: object) -> dict[str, list[dict[str, Any]]]:
    """By PCI address. The second chip of an n300 is reached through the first, so the two are one device."""
    boards: dict[str, list[dict[str, Any]]] = {}
    chips = tables(at(snapshot, "device_info"))
    for place, chip in enumerate(sorted(chips, key=_is_second)):
        serial = at(chip, "board_info", "board_id")
        first = (own for own in boards.values() if at(own[0], "board_info", "board_id") == serial)
        if _is_second(chip) and (own := next(first, None)):
            own.append(chip)
        else:
            boards.setdefault(str(at(chip, "board_info", "bus_id") or place), []).append(chip)
    return boards


def _is_second(chip: object) -> bool:
    return str(at(chip, "board_info", "board_type")).endswith(" R")


def visible(env: Mapping[str, str]) -> tuple[Sequence[Device], Mapping[str, str]]:
    snapshot = _snapshot()
    driver = str(at(snapshot, "host_info", "Driver") or "").removeprefix("TT-KMD").strip()
    devices = [
        Device(
            bus, index, f"Tenstorrent {at(chips[0], 'board_info', 'board_type') or 'board'}".removesuffix(" L"), driver
        )
        for index, (bus, chips) in enumerate(_boards(snapshot).items())
    ]
    return picked(devices, env.get("TT_VISIBLE_DEVICES", env.get("TT_METAL_VISIBLE_DEVICES"))), {}


def read(device: Device) -> Reading:
    if not (chips := _boards(_snapshot()).get(device.id)):
        raise DeviceError("tt-smi no longer lists it")

    def figures(key: str) -> list[float]:
        return [value for chip in chips if (value := number(at(chip, "telemetry", key))) is not None]

    # The firmware has no flag for it, but lowers the clock at these limits.
    limits = {"heat": ("asic_temperature", "thm_limit"), "power cap": ("power", "tdp_limit")}
    reached = [
        reason
        for reason, (key, limit) in limits.items()
        if any(
            0 < (number(at(chip, "limits", limit)) or 0) <= (number(at(chip, "telemetry", key)) or 0) for chip in chips
        )
    ]
    return Reading(
        mhz=min(figures("aiclk"), default=None),
        celsius=max(figures("asic_temperature"), default=None),
        watts=sum(figures("power")) or None,
        throttled=", ".join(reached) or None,
    )


def processes(device: Device) -> Sequence[int]:
    # tt-smi has the device open itself.
    others = [one for one in tables(at(_snapshot(), "processes")) if "tt-smi" not in str(at(one, "cmdline"))]
    return [int(pid) for one in others if number(at(one, "device")) == device.index and (pid := number(at(one, "pid")))]


def lock_clocks(device: Device, mhz: int | None, memory_mhz: int | None) -> None:
    raise DeviceError("tt-smi cannot lock them")


def restore_clocks(device: Device) -> None:
    """None can have been locked."""
