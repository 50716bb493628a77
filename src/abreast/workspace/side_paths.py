"""Taking the sides' paths out of what a benchmark prints. Otherwise no name or answer that holds one would match."""

import hashlib
import json
import mmap
import os
import re
from collections.abc import Sequence
from typing import BinaryIO
from urllib.parse import quote

from abreast.model.run import Run
from abreast.workspace.case_runner import CaseRunner


class PathRemover:
    """Replaces the paths of one case's sides by {scratch}, {root} and {slot}.

    All the sides' paths are replaced on each, since a command may be given a file of one side on both.
    """

    def __init__(self, runners: Sequence[CaseRunner]) -> None:
        def one_of(paths: Sequence[object]) -> str:
            spellings = {spelling for path in paths for spelling in _spellings(str(path))}
            return rf"(?:{'|'.join(map(re.escape, sorted(spellings, key=len, reverse=True)))})(?![\w-])"

        sides = [runner.environment for runner in runners]
        project = sides[0].slot.parent.name
        # This finds a slot in a path that was shortened, made relative or turned into an identifier.
        slot_ending = rf"{project}(?:%2[Ff]|[\W_]){{1,2}}\d{{3}}"
        pattern = (
            f"(?P<scratch>{one_of([runner.scratch for runner in runners])})"
            f"|(?P<root>{one_of([side.root for side in sides])})"
            f"|(?P<slot>{one_of([side.slot for side in sides])}|{slot_ending})"
        )
        self._text, self._bytes = re.compile(pattern, re.ASCII), re.compile(os.fsencode(pattern))
        folders = [spelling for side in sides if not side.is_checkout for spelling in _spellings(str(side.root))]
        self._hints = {os.fsencode(text) for text in (project, *folders)}

    def text(self, text: str) -> str:
        return self._text.sub(lambda found: f"{{{found.lastgroup}}}", text)

    def run(self, run: Run) -> None:
        """Change the names, parameters and shown lines of the run."""
        for series in run.series:
            series.name, series.metric = self.text(series.name), self.text(series.metric)
            series.params = {self.text(key): self.text(value) for key, value in series.params.items()}
        run.shown = [self.text(line) for line in run.shown]

    def digest(self, file: BinaryIO) -> str:
        """Return a hash of the whole file, which need not be text."""
        digest, end = hashlib.sha256(), 0
        if os.fstat(file.fileno()).st_size:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content, memoryview(content) as view:
                # The search for a plain string is far quicker, and most output holds no path.
                has_path = any(content.find(hint) >= 0 for hint in self._hints)
                for found in self._bytes.finditer(content) if has_path else ():
                    digest.update(view[end : found.start()])
                    digest.update(f"{{{found.lastgroup}}}".encode())
                    end = found.end()
                digest.update(view[end:])
        return digest.hexdigest()


def had_path(name: str) -> bool:
    """Return whether the harness knows the series by another name, so that it cannot be asked for by this one."""
    return any(placeholder in name for placeholder in ("{scratch}", "{root}", "{slot}"))


def _spellings(path: str) -> list[str]:
    return [path, json.dumps(path)[1:-1], quote(os.fsencode(path))]
