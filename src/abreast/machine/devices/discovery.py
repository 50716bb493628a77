"""Finding the accelerators that a job may use."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from abreast.errors import InputError, JobError
from abreast.machine.devices import amd, nvidia, rocm, tenstorrent
from abreast.machine.devices.device import Device, DeviceError, Vendor
from abreast.model.diagnostics import Diagnostic, warning
from abreast.model.spelling import did_you_mean

ENTRY_POINTS = "abreast.devices"
AUTO, NONE = "auto", "none"

_BUILT_IN: dict[str, list[Vendor]] = {"nvidia": [nvidia], "amd": [amd, rocm], "tenstorrent": [tenstorrent]}
_NEEDS = {"nvidia": "its driver, and abreast's extra [nvidia]", "amd": "amd-smi or rocm-smi", "tenstorrent": "tt-smi"}


class Devices(NamedTuple):
    kind: str
    vendor: Vendor
    devices: list[Device]
    variables: list[Mapping[str, str]]  # To be laid over each of the environments that were asked about.

    @property
    def facts(self) -> dict[str, str]:
        """Those that do not vary from run to run."""
        models = Counter(device.model for device in self.devices)
        gpu = ", ".join(model if count == 1 else f"{count}x {model}" for model, count in sorted(models.items()))
        return {"gpu": gpu} | ({"driver": self.devices[0].driver} if self.devices[0].driver else {})


def _vendors(kind: str) -> Iterator[tuple[str, Vendor]]:
    yield from ((name, one) for name, some in _BUILT_IN.items() for one in some if kind in (AUTO, name))
    if kind in _BUILT_IN or kind == NONE:
        return
    from importlib.metadata import entry_points

    entries = entry_points(group=ENTRY_POINTS)
    if kind not in (AUTO, *entries.names):
        raise InputError(
            f"there is no kind of device {kind!r}; {did_you_mean(kind, [AUTO, NONE, *_BUILT_IN, *entries.names])}"
        )
    for entry in (entry for entry in entries if kind in (AUTO, entry.name)):
        try:
            yield entry.name, entry.load()
        except Exception as error:
            raise JobError(
                f"the device {entry.name!r} ({entry.value}) does not load: {error!r}; mend or uninstall it"
            ) from None


def check_kind(kind: str) -> None:
    next(_vendors(kind), None)


def find_devices(kind: str, environments: Sequence[Mapping[str, str]], warnings: list[Diagnostic]) -> Devices | None:
    """Of the first vendor that has any. A kind that was asked for by name must be there."""
    faults = []
    for name, vendor in _vendors(kind):
        try:
            seen = _seen_by(vendor, environments) if vendor.is_installed() else []
        except DeviceError as error:
            faults.append(f"{name}: {error}")
            continue
        if devices := sorted({device for some, _ in seen for device in some}, key=lambda device: device.id):
            return Devices(name, vendor, devices, [variables for _, variables in seen])
    if kind not in (AUTO, NONE):
        why = "; ".join(faults) or _why_none(kind, environments)
        raise DeviceError(f"The config asks for a device of the kind {kind}, and none answers ({why}).")
    warnings += [
        warning(
            "device", f'No accelerator is held or watched ({fault}). If none is used, set kind = "none" under [device].'
        )
        for fault in faults[:1]
    ]
    return None


def _why_none(kind: str, environments: Sequence[Mapping[str, str]]) -> str:
    if not any(vendor.is_installed() for _, vendor in _vendors(kind)):
        return f"install {_NEEDS.get(kind, 'its driver and its tool')}"
    choices = sorted({f"{name}={value}" for env in environments for name, value in _choice_in(env)})
    return f"check its driver, and {', '.join(choices)}" if choices else "check its driver"


def _choice_in(env: Mapping[str, str]) -> frozenset[tuple[str, str]]:
    return frozenset(item for item in env.items() if item[0].endswith("VISIBLE_DEVICES"))


def _seen_by(
    vendor: Vendor, environments: Sequence[Mapping[str, str]]
) -> list[tuple[Sequence[Device], Mapping[str, str]]]:
    """Asks once for each different choice of devices, however many benchmarks there are."""
    choices = [_choice_in(env) for env in environments]
    answers = {choice: vendor.visible(dict(choice)) for choice in set(choices)}
    return [answers[choice] for choice in choices]
