"""Making sure that a side's programs load that side's shared libraries."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from abreast.config.templates import words
from abreast.errors import InputError
from abreast.system.process import run
from abreast.workspace.case_runner import CaseRunner, paths_run_by

_NOT_BUILT_HERE = {".git", "site-packages", "node_modules"}


def check_libraries(runners: Sequence[CaseRunner]) -> None:
    """Raise if one side's programs load another copy of a library that it has, which would hide every change."""
    environment = runners[0].environment
    if environment.recipe.launcher or not shutil.which("ldd"):
        return
    own: dict[str, Path] | None = None
    for program, runner in paths_run_by(runners).items():
        if not _is_native(program, environment.root):
            continue
        step = runner.step(["ldd", str(program)])
        if any("LD_" in word for word in words(runner.case.table.run, runner.values)):
            continue  # The command sets its own search path.
        listing = run(step.command, cwd=runner.folder, env=environment.variables_for(step), timeout=30).tail
        for name, found in re.findall(r"^\s*(\S+) => (/.*) \(0x", listing, re.MULTILINE):
            if Path(found).resolve().is_relative_to(environment.root):
                continue
            own = _libraries_in(environment.root) if own is None else own
            if name in own and own[name].resolve().is_relative_to(environment.root):
                folder = Path("{root}") / own[name].parent.relative_to(environment.root)
                raise InputError(
                    f"{program.name} loads {found}, not the {name} that {environment.name} has, so the change would "
                    f'not be measured. Set env = {{ LD_LIBRARY_PATH = "{folder}" }} in abreast.toml, or link it '
                    "statically. If that copy is the right one, set isolate = false."
                )


def _is_native(path: Path, root: Path) -> bool:
    if not (path.is_relative_to(root) and os.access(path, os.X_OK | os.R_OK) and path.is_file()):
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _libraries_in(root: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if name not in _NOT_BUILT_HERE]
        found |= {name: Path(folder, name) for name in names if ".so" in name}
    return found
