"""The one function that calls git."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from abreast.errors import GitError, JobError
from abreast.system.process import Sink, run
from abreast.system.secrets import masked

# Git sets these for its hooks. They would point every call, and every benchmark, at the user's repository.
_REPOSITORY_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in ["DIR", "WORK_TREE", "INDEX_FILE", "OBJECT_DIRECTORY", "COMMON_DIR", "PREFIX", "NAMESPACE"]
)
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
)


def outside_any_repository() -> dict[str, str]:
    """Return the environment without the variables that tie git to one repository."""
    return {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}


class GitResult(NamedTuple):
    code: int
    text: str
    errors: str


@dataclass(frozen=True)
class Git:
    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    settings: Sequence[str] = ()
    deadline: float | None = None

    def __call__(self, *args: str, stdin: str = "") -> str:
        answer = self.attempt(*args, stdin=stdin)
        if answer.code:
            raise GitError(f"git {args[0]} failed in {self.folder}", answer.errors)
        return answer.text

    def maybe(self, *args: str) -> str | None:
        answer = self.attempt(*args)
        return None if answer.code else answer.text

    def entries(self, *args: str, stdin: str = "") -> list[str]:
        """Run a command that has -z, and return its NUL-terminated entries."""
        return self(*args, stdin=stdin).split("\0")[:-1]

    def attempt(self, *args: str, stdin: str = "", into: Sink | None = None) -> GitResult:
        out, errors = bytearray(), bytearray()
        options = [word for setting in (*_SETTINGS, *self.settings) for word in ("-c", setting)]
        env = outside_any_repository() | {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        finished = run(
            ["git", *options, *args],
            cwd=self.folder,
            env=env | dict(self.env),
            stdin=os.fsencode(stdin),
            stdout=into or out.extend,
            stderr=errors.extend,
            deadline=self.deadline,
        )
        if not finished.ok and not shutil.which("git"):
            raise JobError("git is not on the PATH; install it")
        message = masked(errors.decode(errors="replace").strip())
        return GitResult(finished.exit.code, os.fsdecode(bytes(out)).removesuffix("\n"), message)

    def at(self, folder: Path) -> "Git":
        return replace(self, folder=folder)

    def using(self, *settings: str, **env: str) -> "Git":
        return replace(self, settings=(*self.settings, *settings), env={**self.env, **env})
