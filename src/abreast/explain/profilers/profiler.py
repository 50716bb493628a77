"""What abreast needs of a profiler."""

import os
import shutil
import sysconfig
from abc import ABC, abstractmethod
from pathlib import Path

from abreast.explain.profile import Places, Profile
from abreast.system.spawn import Exit


class Profiler(ABC):
    name: str
    program: str
    remedy: str  # For when it is missing.
    remedy_if_refused = ""
    slowdown = 3  # At most, roughly. Timeouts are stretched by it.
    is_exact = False  # One run is enough.
    passes_on_exit_code = True
    if_too_late: str | None = None  # What it says of a run that ended before it had attached.

    def path(self) -> str | None:
        """An extra of abreast's is installed beside it, where the PATH may not lead."""
        beside = sysconfig.get_path("scripts")
        return shutil.which(self.program, path=os.pathsep.join([os.environ.get("PATH", ""), beside]))

    @abstractmethod
    def arguments(self, folder: Path, usual: Exit) -> list[str]:
        """Those that come before the benchmark's command, to profile a run like `usual` into `folder`."""

    @abstractmethod
    def read(self, folder: Path, places: Places) -> Profile: ...
