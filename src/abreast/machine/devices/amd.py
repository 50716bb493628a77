"""AMD, through amd-smi."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from abreast.machine.devices.device import Device, DeviceError, Reading, picked
from abreast.machine.devices.tools import at, number, query, run_tool, tables

SECONDS_BETWEEN_READINGS = 1.0  # A judgement. Each reading starts the tool.


def is_installed() -> bool:
    return shutil.which("amd-smi") is not None


def _by_gpu(subcommand: str) -> dict[int, dict[str, Any]]:
    document = query("amd-smi", subcommand, "--json")
    entries = tables(at(document, "gpu_data") or document)  # From 7.0 on, the list is wrapped.
    return {entry["gpu"]: entry for entry in entries if isinstance(entry.get("gpu"), int)}


def selected_by_runtime(devices: Sequence[Device], env: Mapping[str, str]) -> list[Device]:
    """Return the devices that the environment selects. HIP selects among those that ROCr makes visible."""
    left = picked(devices, env.get("ROCR_VISIBLE_DEVICES"))
    listings = [env.get(name) for name in ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")]
    if any("GPU-" in (listing or "") for listing in listings):
        return list(devices)  # The runtime's UUIDs are not the tools', so any of them may be meant.
    return picked(left, listings[2] if listings[1] is None else listings[1])


def visible(env: Mapping[str, str]) -> tuple[Sequence[Device], Mapping[str, str]]:
    listed, facts = _by_gpu("list"), {}
    with suppress(DeviceError):
        facts = _by_gpu("static")
    devices = [
        Device(
            id=str(at(entry, "bdf") or at(entry, "uuid") or index),
            index=index,
            model=str(at(facts.get(index), "asic", "market_name") or "AMD GPU"),
            driver=str(at(facts.get(index), "driver", "version") or ""),
        )
        for index, entry in sorted(listed.items())
    ]
    return selected_by_runtime(devices, env), {}


def read(device: Device) -> Reading:
    if (metrics := _by_gpu("metric").get(device.index)) is None:
        raise DeviceError("amd-smi no longer lists it")
    temperatures = (number(at(metrics, "temperature", sensor)) for sensor in ("edge", "hotspot"))
    return Reading(
        mhz=number(at(metrics, "clock", "gfx_0", "clk")),
        memory_mhz=number(at(metrics, "clock", "mem_0", "clk")),
        celsius=next((celsius for celsius in temperatures if celsius is not None), None),
        watts=number(at(metrics, "power", "socket_power")),
        throttled="power or heat" if at(metrics, "power", "throttle_status") in ("THROTTLED", True) else None,
    )


def processes(device: Device) -> Sequence[int]:
    entries = tables(at(_by_gpu("process").get(device.index), "process_list"))
    return [int(pid) for entry in entries if (pid := number(at(entry, "process_info", "pid")))]


def lock_clocks(device: Device, mhz: int | None, memory_mhz: int | None) -> None:
    if mhz:
        run_tool("amd-smi", "set", "-g", str(device.index), "--perf-determinism", str(mhz))
    if memory_mhz:
        raise DeviceError("memory_clock is for NVIDIA only")


def restore_clocks(device: Device) -> None:
    run_tool("amd-smi", "reset", "-g", str(device.index), "--perf-determinism")
