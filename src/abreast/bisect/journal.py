"""The races of a search that has not finished, kept so that it can go on."""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec

from abreast.bisect.result import Purpose, Target, Trial
from abreast.errors import JobError
from abreast.system.files import write_atomically


class _Notes(msgspec.Struct):
    target: Target | None = None
    heats: list[Trial] = []


class Journal:
    def __init__(self, cache: Path, identity: object, *, restart: bool) -> None:
        """A search that differs in anything in `identity` starts afresh."""
        self._path = cache / "bisect" / f"{hashlib.sha256(ascii(identity).encode()).hexdigest()[:24]}.json"
        notes = _Notes()
        with suppress(OSError, msgspec.DecodeError):
            notes = notes if restart else msgspec.json.decode(self._path.read_bytes(), type=_Notes)
        self.target = notes.target
        self.heats: list[Trial] = []
        self.earlier = notes.heats

    def replay(self, base: str, head: str, purpose: Purpose) -> Trial | None:
        for place, heat in enumerate(self.earlier):
            if (heat.base, heat.head, heat.purpose) == (base, head, purpose):
                self.heats.append(self.earlier.pop(place))
                return heat
        return None

    def add(self, heat: Trial) -> None:
        self.heats.append(heat)
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, msgspec.json.encode(_Notes(self.target, self.heats + self.earlier)))
        except OSError as error:
            raise JobError(f"cannot write to {self._path.parent}: {error.strerror}; set ABREAST_CACHE_DIR") from None

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
