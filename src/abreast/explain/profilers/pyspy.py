"""py-spy, for Python. It samples wall time, so sleeping and waiting count."""

import re
from pathlib import Path

import msgspec

from abreast.errors import JobError
from abreast.explain.profile import Frame, Profile, SidePaths
from abreast.explain.profilers.profiler import Profiler
from abreast.system.spawn import Exit

_FASTEST, _SLOWEST, _SAMPLES_WANTED = 500, 20, 10_000  # Rates in Hz, and samples in one run. All are judgements.
_COMPREHENSION = re.compile(r"(?:\.<locals>)?\.?<(?:listcomp|dictcomp|setcomp|genexpr)>$")
# A thread in one of these modules is waiting for another, which has samples of its own.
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
    too_late_message = "No python processes found"

    def arguments(self, folder: Path, unprofiled: Exit) -> list[str]:
        self._rate = int(min(max(_SAMPLES_WANTED / max(unprofiled.wall, 1e-3), _SLOWEST), _FASTEST))
        # Pausing the process for each sample would charge a deep stack for the time it takes to read.
        options = ["--nonblocking", "--idle", "--subprocesses", "--full-filenames", "--format", "speedscope"]
        return ["record", *options, "--rate", str(self._rate), "--output", str(folder / "py-spy.json"), "--"]

    def read(self, folder: Path, paths: SidePaths) -> Profile:
        try:
            document = msgspec.json.decode((folder / "py-spy.json").read_bytes(), type=_Speedscope)
        except (OSError, msgspec.DecodeError):
            raise JobError("it wrote no profile") from None
        written = document.shared.frames
        # A frame without a file represents a process.
        frames = [Frame(_COMPREHENSION.sub("", f.name), paths.name(f.file)) if f.file else None for f in written]
        profile = Profile(sample=1 / self._rate)
        for thread in document.profiles:
            for sample in thread.samples:
                stack = _simplified([frame for index in sample if (frame := frames[index])])
                if any((frame.file or "").endswith("hook/sitecustomize.py") for frame in stack):
                    continue  # abreast's own check of what is imported.
                if stack and not (len(document.profiles) > 1 and _WAITING.fullmatch(stack[-1].file or "")):
                    profile.add(stack, profile.sample, written[sample[-1]].line)
        return profile


def _simplified(frames: list[Frame]) -> list[Frame]:
    """Return the stack with comprehensions merged into their functions, and without importlib's frames."""
    stack: list[Frame] = []
    for place, frame in enumerate(frames, start=1):
        if not frame.name:
            frame = next((one for one in reversed(stack) if one.file == frame.file), Frame("<module>", frame.file))
        is_import = (frame.file or "").startswith("<frozen importlib") and place < len(frames)
        if not is_import and stack[-1:] != [frame]:
            stack.append(frame)
    return stack
