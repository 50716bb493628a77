"""Running commands on one side, with its folders, variables and launcher."""

import random
import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

from abreast.config.schema import Command
from abreast.config.sides import Recipe
from abreast.config.templates import to_argv
from abreast.model.diagnostics import Diagnostic, warning
from abreast.system.git import Git
from abreast.system.process import Finished, ProcessHook, Sink, run
from abreast.system.shell import fill
from abreast.system.tree import ProcessTree
from abreast.workspace.isolation.imports import ImportGuard
from abreast.workspace.isolation.path_remapping import WorkingTree
from abreast.workspace.memory_layout import MemoryLayout
from abreast.workspace.variables import SHARED_BUILD_FOLDERS, cache_variables, inherited_variables

CLEANUP_TIMEOUT = 120.0  # Seconds for a teardown or stop command. A judgement.
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")


@dataclass(frozen=True)
class Invocation:
    """One command, and where it runs within a side."""

    command: Command
    folder: PurePosixPath
    values: Mapping[str, str] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None
    wrapper: Sequence[str] = ()  # Words between the launcher and the command.
    layout: MemoryLayout | None = None


@dataclass
class SideEnvironment:
    name: str
    is_base: bool
    source: str  # Sides with the same source differ at most in their recipes.
    root: Path
    slot: Path
    recipe: Recipe
    is_checkout: bool
    tree: WorkingTree | None
    guard: ImportGuard | None
    deadline: float | None
    layouts: random.Random
    diagnostics: list[Diagnostic]

    @property
    def venv(self) -> Path:
        return self.slot / "env"

    @property
    def caches(self) -> Path:
        return self.slot / "cache"

    @cached_property
    def env(self) -> dict[str, str]:
        env = {name: value for name, value in inherited_variables().items() if name not in SHARED_BUILD_FOLDERS}
        if self.tree:
            env |= self.tree.variables_for(self.root, env)
        env |= cache_variables(self.caches, env) | {"ABREAST_SIDE": self.name, "ABREAST_ROOT": str(self.root)}
        env["ABREAST_ROLE"] = "base" if self.is_base else "head"
        if self.recipe.install:
            env["PATH"] = f"{self.venv / 'bin'}:{env.get('PATH', '')}"
            env["VIRTUAL_ENV"] = env["UV_PROJECT_ENVIRONMENT"] = str(self.venv)
        return env | _expanded(self.recipe.env, {"root": str(self.root)}, env)

    def variables_for(self, step: Invocation) -> dict[str, str]:
        return self.env | _expanded(step.env, step.values, self.env) | {"PWD": str(self.root / step.folder)}

    def run(
        self,
        step: Invocation,
        *,
        stdin: bytes | Path = b"",
        stdout: Sink | None = None,
        stderr: Sink | None = None,
        timed: bool = False,
        cleanup: bool = False,
        leave_to: ProcessTree | None = None,
        hooks: Sequence[ProcessHook] = (),
    ) -> Finished:
        cwd = self.root / step.folder
        env = self.variables_for(step)
        if timed:
            env |= self.guard.variables(env.get("PYTHONPATH")) if self.guard else {}
            env |= step.layout.variables(env) if step.layout else {}
        launch = {
            "root": str(self.root),
            "slot": str(self.slot),
            "dir": str(cwd),
            "run_id": f"abreast-{uuid.uuid4().hex}",
        }
        if self.recipe.launcher:
            launch["env_file"] = self._write_env_file(env, {*self.recipe.env, *step.env}, launch["run_id"])
        try:
            return run(
                [*to_argv(self.recipe.launcher, launch), *step.wrapper, *self._argv(step, strict=not cleanup)],
                cwd=cwd,
                env=env,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                timeout=step.timeout,
                deadline=None if cleanup else self.deadline,
                timed=timed,
                cleanup=cleanup,
                leave_to=leave_to,
                hooks=hooks,
            )
        finally:
            if self.recipe.stop:
                # Its exit code is ignored: after a normal end there is usually nothing left to stop.
                stop = to_argv(self.recipe.stop, launch)
                if run(stop, cwd=self.root, env=env, timeout=CLEANUP_TIMEOUT, cleanup=True).timed_out:
                    text = f"The stop command of {self.name} timed out, so something may still be running."
                    self.warn("stop-timed-out", text)
            if "env_file" in launch:
                Path(launch["env_file"]).unlink(missing_ok=True)

    def check_imports(self, environments: Sequence["SideEnvironment"]) -> None:
        if self.guard:
            self.guard.check(self.name, [one.guard for one in environments if one.guard and one.source != self.source])

    def warn(self, code: str, text: str, benchmark: str | None = None) -> None:
        if (found := warning(code, text, benchmark)) not in self.diagnostics:
            self.diagnostics.append(found)

    def has_source(self, path: Path) -> bool:
        """Return whether the side has this file as source, and not from a build."""
        query = ("ls-files", "--recurse-submodules", "--", f":(literal){path}")
        return (self.root / path).exists() and (not self.is_checkout or bool(Git(self.root).maybe(*query)))

    def _argv(self, step: Invocation, *, strict: bool) -> list[str]:
        command, values = step.command, step.values
        if self.tree:
            parts, paths = self.tree.command_for(self.root, [command] if isinstance(command, str) else command)
            values = {**values, **paths}
            if isinstance(command, str):
                command = parts[0]
            else:
                command = [self.tree.tool_at(Path(step.folder), parts[0]), *parts[1:]]
        return to_argv(command, values, strict=strict)

    def _write_env_file(self, env: Mapping[str, str], declared: set[str], run_id: str) -> str:
        """Write abreast's variables to a file, for a launcher that passes none on, such as `docker run --env-file`."""
        inherited = inherited_variables()
        ours = {name: value for name, value in env.items() if name in declared or inherited.get(name) != value}
        path = self.slot / f"{run_id}.env"
        lines = "".join(f"{name}={value}\n" for name, value in ours.items() if "\n" not in value)
        path.write_text(lines, errors="surrogateescape")
        return str(path)


def _expanded(variables: Mapping[str, str], values: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    """Expand placeholders, and $NAME as a shell would. A name that is not set stays as written."""
    expand = partial(_VARIABLE.sub, lambda found: env.get(found[1] or found[2], found[0]))
    return {name: fill(expand(text), values) for name, text in variables.items()}
