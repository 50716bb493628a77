"""Saving the comparisons of an unfinished search, so that it can resume."""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec

from abreast.bisect.result import Purpose, Target, Trial
from abreast.errors import JobError
from abreast.system.files import write_atomically


class _Saved(msgspec.Struct):
    target: Target | None = None
    trials: list[Trial] = []


class Journal:
    def __init__(self, cache: Path, identity: object, *, restart: bool) -> None:
        """Load the saved comparisons of the search with this `identity`, if any."""
        self._path = cache / "bisect" / f"{hashlib.sha256(ascii(identity).encode()).hexdigest()[:24]}.json"
        saved = _Saved()
        with suppress(OSError, msgspec.DecodeError):
            saved = saved if restart else msgspec.json.decode(self._path.read_bytes(), type=_Saved)
        self.target = saved.target
        self.trials: list[Trial] = []
        self.earlier = saved.trials

    def replay(self, base: str, head: str, purpose: Purpose) -> Trial | None:
        for place, trial in enumerate(self.earlier):
            if (trial.base, trial.head, trial.purpose) == (base, head, purpose):
                self.trials.append(self.earlier.pop(place))
                return trial
        return None

    def add(self, trial: Trial) -> None:
        self.trials.append(trial)
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, msgspec.json.encode(_Saved(self.target, self.trials + self.earlier)))
        except OSError as error:
            raise JobError(f"cannot write to {self._path.parent}: {error.strerror}; set ABREAST_CACHE_DIR") from None

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
