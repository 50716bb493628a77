"""Persistent, locked folders at fixed paths, in which sides are checked out and built."""

import hashlib
import os
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import msgspec

from abreast.errors import JobError
from abreast.system.files import disk_usage, locked, remove, write_atomically

DEFAULT_LIMIT = 50 * 10**9  # Bytes, for all slots together. A judgement.
_NAMES = [f"{number:03}" for number in range(1000)]  # Of equal length, so that no side has the longer path.


class SlotState(msgspec.Struct):
    recipe: str = ""  # A digest of how the contents were built. A slot is wiped when this changes.
    built: str | None = None  # The commit, once its build has finished.
    tracked: str = ""  # The tracked files' state after that build.
    steps: dict[str, dict[str, str]] = {}  # The benchmarks' own builds that have finished, and what each wrote.
    is_base: bool = False
    used: float = 0.0
    size: int | None = None


class SlotRequest(NamedTuple):
    recipe: str
    commit: str | None
    is_base: bool


class Slot:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lock = folder.with_suffix(".lock")
        self.reload()

    def reload(self) -> None:
        try:
            self.state = msgspec.json.decode((self.folder / "state.json").read_bytes(), type=SlotState)
        except (OSError, msgspec.DecodeError):
            self.state = SlotState()

    def save(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.folder / "state.json", msgspec.json.encode(self.state))

    def wipe(self) -> None:
        remove(self.folder / "state.json")  # First, so that a half-removed slot is never taken for a built one.
        remove(self.folder)
        self.state = SlotState()

    def holds(self, request: SlotRequest) -> bool:
        return (self.state.recipe, self.state.built) == (request.recipe, request.commit)

    def size(self) -> int:
        return disk_usage(self.folder) if self.state.size is None else self.state.size


def digest(*parts: object) -> str:
    """Return a short hash by which a slot's state records how something was built."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def cache_folder() -> Path:
    if chosen := os.environ.get("ABREAST_CACHE_DIR"):
        return Path(chosen).expanduser().resolve()
    return (Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "abreast").resolve()


def open_project(cache: Path, identity: Path, stack: ExitStack) -> Path:
    """Return the folder for one repository's slots and pool, locked against removal until `stack` closes."""
    project = cache / "slots" / hashlib.sha256(os.fsencode(identity)).hexdigest()[:12]
    try:
        stack.enter_context(locked(project.with_suffix(".lock"), shared=True))
        project.mkdir(exist_ok=True)
    except OSError as error:
        raise JobError(
            f"cannot use {cache}: {error.strerror}; set ABREAST_CACHE_DIR to a folder you can write to"
        ) from None
    return project


def claim(project: Path, requests: Sequence[SlotRequest], stack: ExitStack) -> list[Slot]:
    """Lock a slot for each request until `stack` closes: one that is built already, or else one to build in."""
    known = sorted(_slots_in(project), key=lambda slot: -slot.state.used)
    chosen: dict[int, Slot] = {}
    for place, request in enumerate(requests):
        built = [s for s in known if request.commit and s.holds(request)]
        if slot := _first_free(sorted(built, key=lambda s: s.state.is_base != request.is_base), stack):
            chosen[place] = slot
    for place, request in enumerate(requests):
        if place not in chosen:
            alike = [slot for slot in known if slot.state.recipe == request.recipe]
            # The latest base is likely to be wanted again, so no head builds over it.
            latest_base = [slot for slot in alike if slot.state.is_base][:1]
            others = [slot for slot in alike if slot not in latest_base]
            unused = (Slot(project / name) for name in _NAMES if not (project / name).exists())
            slot = _first_free(latest_base + others if request.is_base else others, stack) or _first_free(unused, stack)
            if slot is None:
                raise JobError(f"all {len(_NAMES)} slots in {project} are taken; run `abreast clean`")
            chosen[place] = slot
    for place, request in enumerate(requests):
        slot = chosen[place]
        if slot.state.recipe != request.recipe:
            slot.wipe()
        slot.state = msgspec.structs.replace(slot.state, recipe=request.recipe, is_base=request.is_base, size=None)
        slot.state.used = time.time() + request.is_base  # Of one run's slots, base's is the last to be evicted.
        slot.save()
    return [chosen[place] for place in range(len(requests))]


class Trimmed(NamedTuple):
    removed: list[Path]
    freed: int
    in_use: int


def trim(cache: Path, limit: int) -> Trimmed:
    """Remove the least recently used slots until the rest fit in `limit` bytes. A slot in use is left alone."""
    projects = [path for path in (cache / "slots").glob("*") if re.fullmatch(r"[0-9a-f]{12}", path.name)]
    slots = sorted((slot for project in projects for slot in _slots_in(project)), key=lambda slot: slot.state.used)
    sizes = {slot: slot.size() for slot in slots}
    pools = {project: disk_usage(project / "pool") for project in projects}
    before = total = sum(sizes.values()) + sum(pools.values())
    removed, in_use = [], 0
    for slot in slots:
        if limit and total <= limit:
            break
        with locked(slot.lock) as held:
            if held:
                slot.wipe()
                removed.append(slot.folder)
                total -= sizes[slot]
            in_use += not held
    for project in projects:
        with locked(project.with_suffix(".lock")) as held:
            if held and not _slots_in(project):
                remove(project)
                total -= pools[project]
    return Trimmed(removed, before - total, in_use)


def _slots_in(project: Path) -> list[Slot]:
    return [Slot(path) for path in sorted(project.glob("[0-9][0-9][0-9]"))]


def _first_free(slots: Iterable[Slot], stack: ExitStack) -> Slot | None:
    for slot in slots:
        with ExitStack() as attempt:
            if attempt.enter_context(locked(slot.lock)):
                stack.push(attempt.pop_all())
                slot.reload()  # Another run may have used it since it was listed.
                return slot
    return None
