"""Linking Go's test binaries again, with their functions in a random order."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from abreast.runner.short.harness import Program
from abreast.system.process import run

LINK_RECORDER = "abreast-link"
# For -toolexec. It saves the linker's arguments, which hold the user's -ldflags, beside the binary's inputs.
LINK_SCRIPT = """#!/bin/sh
if [ "${1##*/}" = link ] && [ "$2" = -o ]; then
    printf '%s\\0' "$PWD" "$GOROOT" "$@" >"${3%/*}/abreast-link"
fi
exec "$@"
"""
_SECONDS_TO_LINK = 0.3  # Until one is timed. About what a small package takes.


class GoLayouts:
    """Repeats each recorded link with -randlayout, which Go has had since 1.23."""

    moves_changed_code = False  # It shuffles all of it.

    def __init__(self, programs: Sequence[Program]) -> None:
        self.number = 0
        self._programs = programs
        self._seconds: dict[Program, float] = {}

    @staticmethod
    def can_link(program: Program) -> bool:
        return _link_record(program).exists()

    @property
    def seconds(self) -> float:
        return sum(self._seconds.get(one, _SECONDS_TO_LINK) for one in self._programs if one.is_wanted)

    def use(self, number: int) -> bool:
        wanted = {one: one.record / f"{number}.test" for one in self._programs if one.is_wanted or not number}
        if not all(path.exists() or self._link(program, number, path) for program, path in wanted.items()):
            return False
        for program, path in wanted.items():
            program.argv[0] = str(path)
        self.number = number
        return True

    def _link(self, program: Program, number: int, path: Path) -> bool:
        folder, root, linker, _, _, *rest = map(os.fsdecode, _link_record(program).read_bytes().split(b"\0")[:-1])
        started, runner = time.monotonic(), program.runner
        finished = run(
            [linker, "-o", str(path), *rest[:-1], f"-randlayout={number}", rest[-1]],
            cwd=Path(folder),
            env=program.env | {"GOROOT": root},
            timeout=runner.case.timeout,
            deadline=runner.environment.deadline,
        )
        self._seconds[program] = time.monotonic() - started
        if not finished.ok:
            runner.failure_in(finished, "link")
            path.unlink(missing_ok=True)
        return finished.ok


def _link_record(program: Program) -> Path:
    return program.record / "built" / LINK_RECORDER
