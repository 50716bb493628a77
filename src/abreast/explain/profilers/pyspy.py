"""py-spy, for Python. It samples by the clock on the wall, so sleeping and waiting count."""

import re
from pathlib import Path

import msgspec

from abreast.errors import JobError
from abreast.explain.profile import Frame, Places, Profile
from abreast.explain.profilers.profiler import Profiler
from abreast.system.spawn import Exit

_FASTEST, _SLOWEST, _SAMPLES_WANTED = 500, 20, 10_000
_COMPREHENSION = re.compile(r"(?:\.<locals>)?\.?<(?:listcomp|dictcomp|setcomp|genexpr)>$")
# A thread that stands in one of these waits for another, whose own samples say why.
_WAITING = re.compile(
    r"python3[\d.t]*/(?:threading|queue|subprocess|selectors|concurrent/futures/(?:thread|_base)"
    r"|multiprocessing/(?:connection|popen_\w+|synchronize|pool|resource_tracker|forkserver))\.py"
)


class _Frame(msgspec.Struct):
    name: str
    file: str | None = None
    line: int | None = None


class _Shared(msgspec.Struct):
    frames: list[_Frame]


class _Thread(msgspec.Struct):
    samples: list[list[int]]


class _Speedscope(msgspec.Struct):
    shared: _Shared
    profiles: list[_Thread]


class PySpy(Profiler):
    name = program = "py-spy"
    remedy = "install it beside abreast, with `pip install py-spy`"
    remedy_if_refused = "It needs the SYS_PTRACE capability in a container, and root on macOS."
    passes_on_exit_code = False
    if_too_late = "No python processes found"

    def arguments(self, folder: Path, usual: Exit) -> list[str]:
        self._rate = int(min(max(_SAMPLES_WANTED / max(usual.wall, 1e-3), _SLOWEST), _FASTEST))
        # Pausing the process for each sample would charge a deep stack for the time it takes to read.
        options = ["--nonblocking", "--idle", "--subprocesses", "--full-filenames", "--format", "speedscope"]
        return ["record", *options, "--rate", str(self._rate), "--output", str(folder / "py-spy.json"), "--"]

    def read(self, folder: Path, places: Places) -> Profile:
        try:
            document = msgspec.json.decode((folder / "py-spy.json").read_bytes(), type=_Speedscope)
        except (OSError, msgspec.DecodeError):
            raise JobError("it wrote no profile") from None
        written = document.shared.frames
        frames = [_frame(frame, places) for frame in written]
        profile = Profile(sample=1 / self._rate)
        for thread in document.profiles:
            for sample in thread.samples:
                stack = _tidied([frame for index in sample if (frame := frames[index])])
                if any((frame.file or "").endswith("hook/sitecustomize.py") for frame in stack):
                    continue  # abreast's own check of what is imported.
                if stack and not (len(document.profiles) > 1 and _WAITING.fullmatch(stack[-1].file or "")):
                    profile.add(stack, profile.sample, written[sample[-1]].line)
        return profile


def _frame(frame: _Frame, places: Places) -> Frame | None:
    """None for the frames that stand for processes."""
    return Frame(_COMPREHENSION.sub("", frame.name), places.name(frame.file)) if frame.file else None


def _tidied(frames: list[Frame]) -> list[Frame]:
    """A comprehension belongs to the function that it is written in. The machinery of imports only adds depth."""
    stack: list[Frame] = []
    for place, frame in enumerate(frames, start=1):
        if not frame.name:
            frame = next((one for one in reversed(stack) if one.file == frame.file), Frame("<module>", frame.file))
        is_import = (frame.file or "").startswith("<frozen importlib") and place < len(frames)
        if not is_import and stack[-1:] != [frame]:
            stack.append(frame)
    return stack
