"""Choosing a profiler for a benchmark."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from abreast.errors import InputError
from abreast.explain.profile import Profile, SidePaths
from abreast.explain.profilers.callgrind import Callgrind
from abreast.explain.profilers.files import read_folder
from abreast.explain.profilers.perf import Perf
from abreast.explain.profilers.profiler import Profiler
from abreast.explain.profilers.pyspy import PySpy
from abreast.model.spelling import did_you_mean
from abreast.system.spawn import Exit

_BUILT_IN: dict[str, type[Profiler]] = {"py-spy": PySpy, "perf": Perf, "callgrind": Callgrind}
_PLACEHOLDER = "{profile}"
_PYTHON = re.compile(r"python[\d.]*t?|pytest|.+\.py")
_NATIVE = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".rs", ".pyx", ".zig", ".f90")
_TOO_LONG_FOR_CALLGRIND = 20.0  # Seconds, which Callgrind would stretch to a quarter of an hour. A judgement.


class CustomProfiler(Profiler):
    """A profiler given as a command prefix, which writes a format that abreast reads."""

    remedy = "install it, or correct --profiler"
    slowdown = 10

    def __init__(self, words: Sequence[str]) -> None:
        self.program, *self._words = words
        self.name = Path(self.program).name

    def path(self) -> str | None:
        found = super().path()
        return found and str(Path(found).absolute())

    def arguments(self, folder: Path, unprofiled: Exit) -> list[str]:
        return [word.replace(_PLACEHOLDER, str(folder / "profile")) for word in self._words]

    def read(self, folder: Path, paths: SidePaths) -> Profile:
        return read_folder(folder)


def profiler_named(text: str) -> Profiler:
    if text in _BUILT_IN:
        return _BUILT_IN[text]()
    if _PLACEHOLDER not in text:
        raise InputError(
            f"--profiler {text!r} is neither a known profiler nor a command with {_PLACEHOLDER} in it; "
            + did_you_mean(text, _BUILT_IN)
        )
    try:
        return CustomProfiler(shlex.split(text))
    except ValueError as error:
        raise InputError(f"--profiler cannot be split into words ({str(error).lower()}); check its quotes") from None


def only_native_code(changed: Sequence[str]) -> bool:
    """Return whether native code changed and no Python did. py-spy cannot see inside an extension."""
    return any(path.endswith(_NATIVE) for path in changed) and not any(path.endswith(".py") for path in changed)


def suitable(command: Sequence[str], changed: Sequence[str], seconds: float) -> list[Profiler]:
    """Return the profilers that suit the command, in the order in which to try them."""
    native: list[Profiler] = [Perf(), Callgrind()] if seconds < _TOO_LONG_FOR_CALLGRIND else [Perf()]
    if not any(_PYTHON.fullmatch(Path(word).name) for word in command):
        return native
    return [*native, PySpy()] if only_native_code(changed) else [PySpy()]


def is_mostly_interpreter(profile: Profile) -> bool:
    """Return whether most of the cost is in the Python interpreter, as when a shell script starts it."""
    inside = sum(
        cost
        for stack, cost in profile.stacks.items()
        if any(frame.name.startswith(("_PyEval_", "[python3", "[libpython3")) for frame in stack)
    )
    return inside > profile.total / 2
