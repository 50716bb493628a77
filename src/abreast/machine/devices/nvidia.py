"""NVIDIA, through NVML."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from abreast.machine.devices.device import Device, DeviceError, Reading, picked

SECONDS_BETWEEN_READINGS = 0.05  # A judgement.

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_THROTTLE_REASONS = {
    0x4: "power cap",
    0x8: "hardware slowdown",
    0x20: "heat",
    0x40: "heat, in hardware",
    0x80: "power brake",
}
_SM_CLOCK, _MEMORY_CLOCK, _CORE_SENSOR = 1, 2, 0
_NOT_SUPPORTED, _NO_PERMISSION, _NO_DRIVER, _NO_LIBRARY, _NO_FUNCTION = 3, 4, 9, 12, 13


class _Unavailable(DeviceError):
    """The device works, but does not support or permit this call."""


@cache
def _nvml() -> Any:
    """Return the initialised bindings, or None on a machine without the driver."""
    if not find_spec("pynvml"):
        if Path("/dev/nvidiactl").exists():
            raise DeviceError("NVML's bindings are missing; install abreast[nvidia]")
        return None
    nvml = import_module("pynvml")
    try:
        nvml.nvmlInit()
    except nvml.NVMLError as error:
        if error.value in (_NO_DRIVER, _NO_LIBRARY):
            return None
        raise DeviceError(f"NVML does not start: {error}") from None
    return nvml


def _call(names: str, *args: object) -> Any:
    """Call the first of the named functions that both the bindings and the driver have."""
    nvml = _nvml()
    for name in names.split():
        try:
            result = getattr(nvml, f"nvml{name}")(*args)
            return result.decode() if isinstance(result, bytes) else result
        except AttributeError:
            continue
        except nvml.NVMLError as error:
            if error.value != _NO_FUNCTION:
                kind = _Unavailable if error.value in (_NOT_SUPPORTED, _NO_PERMISSION) else DeviceError
                raise kind(f"NVML says: {error}") from None
    raise _Unavailable(f"this driver has no {names.split()[0]}")


def _optional(names: str, *args: object) -> Any:
    with suppress(_Unavailable):
        return _call(names, *args)
    return None


def _handle(device: Device) -> object:
    return _call("DeviceGetHandleByUUID", device.id)


def _physical_card(device: Device) -> object:
    """Return the handle of the card, since a MIG instance has no clocks, temperature or power of its own."""
    handle = _handle(device)
    return _call("DeviceGetDeviceHandleFromMigDeviceHandle", handle) if device.id.startswith("MIG-") else handle


def is_installed() -> bool:
    return _nvml() is not None


def visible(env: Mapping[str, str]) -> tuple[Sequence[Device], Mapping[str, str]]:
    driver, listing = _call("SystemGetDriverVersion"), env.get(_VISIBLE)
    if listing and listing.strip().startswith("MIG-"):
        uuid = listing.split(",")[0].strip()
        card = _physical_card(Device(uuid, 0, ""))
        model = _call("DeviceGetName", _call("DeviceGetHandleByUUID", uuid))
        return [Device(uuid, _optional("DeviceGetIndex", card) or 0, model, driver)], {}
    cards, faults = [], {}
    for index in range(_call("DeviceGetCount")):
        try:
            handle = _call("DeviceGetHandleByIndex", index)
            cards.append(Device(_call("DeviceGetUUID", handle), index, _call("DeviceGetName", handle), driver))
        except DeviceError as error:  # A card that is lost matters only to the jobs that use it.
            cards.append(Device(f"lost-{index}", index, ""))
            faults[index] = error
    chosen = picked(cards, listing)
    if lost := [card for card in chosen if card.index in faults]:
        raise DeviceError(f"device {lost[0].index} does not answer ({faults[lost[0].index]})")
    # CUDA may number the cards in another order, so only a UUID is sure to select the card that is monitored.
    return chosen, {_VISIBLE: ",".join(card.id for card in chosen)} if listing and chosen else {}


def read(device: Device) -> Reading:
    card = _physical_card(device)
    reasons = _optional("DeviceGetCurrentClocksEventReasons DeviceGetCurrentClocksThrottleReasons", card) or 0
    milliwatts = _optional("DeviceGetPowerUsage", card)
    return Reading(
        mhz=_optional("DeviceGetClockInfo", card, _SM_CLOCK),
        memory_mhz=_optional("DeviceGetClockInfo", card, _MEMORY_CLOCK),
        celsius=_optional("DeviceGetTemperatureV DeviceGetTemperature", card, _CORE_SENSOR),
        watts=None if milliwatts is None else milliwatts / 1000,
        throttled=", ".join(reason for bit, reason in _THROTTLE_REASONS.items() if reasons & bit) or None,
    )


def processes(device: Device) -> Sequence[int]:
    """Return the compute processes. Graphics processes are left out, since a desktop never exits."""
    names = ("DeviceGetComputeRunningProcesses", "DeviceGetMPSComputeRunningProcesses")
    return sorted({process.pid for name in names for process in _optional(name, _handle(device)) or ()})


def lock_clocks(device: Device, mhz: int | None, memory_mhz: int | None) -> None:
    if device.id.startswith("MIG-"):
        raise DeviceError("the clocks of a MIG instance are those of the whole card, which others use")
    if mhz:
        _call("DeviceSetGpuLockedClocks", _handle(device), mhz, mhz)
    if memory_mhz:
        _call("DeviceSetMemoryLockedClocks", _handle(device), memory_mhz, memory_mhz)


def restore_clocks(device: Device) -> None:
    _call("DeviceResetGpuLockedClocks", _handle(device))
    _optional("DeviceResetMemoryLockedClocks", _handle(device))
