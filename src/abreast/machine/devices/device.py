"""What abreast needs from an accelerator, whoever made it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from abreast.errors import JobError


class DeviceError(JobError):
    """The device, or the tool that speaks for it, did not do as asked."""


class Reading(NamedTuple):
    """What is not known is None."""

    mhz: float | None = None
    memory_mhz: float | None = None
    celsius: float | None = None
    watts: float | None = None
    throttled: str | None = None  # Why it is slowed down at this instant.


@dataclass(frozen=True)
class Device:
    id: str  # Lasts over a reboot, and is the same in every container.
    index: int  # As the vendor's tool counts.
    model: str
    driver: str = ""

    @property
    def name(self) -> str:
        return f"{self.model} (device {self.index})"


class Vendor(Protocol):
    """A module with these names. Each function may raise DeviceError."""

    SECONDS_BETWEEN_READINGS: float

    def is_installed(self) -> bool:
        """Quick, since it is asked on every machine."""

    def visible(self, env: Mapping[str, str]) -> tuple[Sequence[Device], Mapping[str, str]]:
        """The devices that a process with these variables may use, and any variables that name them more surely."""

    def read(self, device: Device) -> Reading: ...

    def processes(self, device: Device) -> Sequence[int]: ...

    def lock_clocks(self, device: Device, mhz: int | None, memory_mhz: int | None) -> None: ...

    def restore_clocks(self, device: Device) -> None: ...


def picked(devices: Sequence[Device], listing: str | None) -> list[Device]:
    """By place, or by the start or end of an id. As in the runtimes, an entry that names none ends the list."""
    if listing is None:
        return list(devices)
    chosen = []
    for entry in (part.strip().lower() for part in listing.split(",")):
        if entry.isascii() and entry.isdigit():
            found = list(devices[int(entry) : int(entry) + 1])
        else:
            found = [
                one for one in devices if entry and (one.id.lower().startswith(entry) or one.id.lower().endswith(entry))
            ]
        if len(found) != 1:
            break
        chosen += found
    return chosen
