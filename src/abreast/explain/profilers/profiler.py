"""The interface of a profiler."""

import os
import shutil
import sysconfig
from abc import ABC, abstractmethod
from pathlib import Path

from abreast.explain.profile import Profile, SidePaths
from abreast.system.spawn import Exit


class Profiler(ABC):
    name: str
    program: str
    remedy: str  # For when it is missing.
    remedy_if_refused = ""
    slowdown = 3  # What timeouts are multiplied by. Each profiler's is a judgement of its worst case.
    is_exact = False  # One run is enough.
    passes_on_exit_code = True
    too_late_message: str | None = None  # What it prints if the run ends before it has attached.

    def path(self) -> str | None:
        """Find the program on the PATH or beside abreast, where an extra installs it."""
        beside = sysconfig.get_path("scripts")
        return shutil.which(self.program, path=os.pathsep.join([os.environ.get("PATH", ""), beside]))

    @abstractmethod
    def arguments(self, folder: Path, unprofiled: Exit) -> list[str]:
        """Return the arguments that precede the command, to profile a run like `unprofiled` into `folder`."""

    @abstractmethod
    def read(self, folder: Path, paths: SidePaths) -> Profile: ...
