"""Making sure that a side's programs load that side's shared libraries."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from abreast.config.templates import words
from abreast.errors import InputError
from abreast.system.process import run
from abreast.workspace.case_runner import CaseRunner

_NOT_BUILT_HERE = {".git", "site-packages", "node_modules"}


def check_libraries(stations: Sequence[CaseRunner]) -> None:
    """For the cases of one side. A program that finds the system's copy would make every change look like none."""
    site = stations[0].site
    if site.recipe.launcher or not shutil.which("ldd"):
        return
    own: dict[str, Path] | None = None
    for program, station in _programs(stations).items():
        step = station.step(["ldd", str(program)])
        if any("LD_" in word for word in words(station.case.table.run, station.values)):
            continue  # The command sets its own search path.
        listing = run(step.command, cwd=station.folder, env=site.variables_for(step), timeout=30).tail
        for name, found in re.findall(r"^\s*(\S+) => (/.*) \(0x", listing, re.MULTILINE):
            if Path(found).resolve().is_relative_to(site.root):
                continue
            own = _libraries_in(site.root) if own is None else own
            if name in own and own[name].resolve().is_relative_to(site.root):
                folder = Path("{root}") / own[name].parent.relative_to(site.root)
                raise InputError(
                    f"{program.name} loads {found}, not the {name} that {site.name} has, so the change would not be "
                    f'measured. Set env = {{ LD_LIBRARY_PATH = "{folder}" }} in abreast.toml, or link it statically. '
                    "If that copy is the right one, set isolate = false."
                )


def _programs(stations: Sequence[CaseRunner]) -> dict[Path, CaseRunner]:
    named = {path: station for station in stations for path in station.named_paths(station.case.table.run)}
    return {path: station for path, station in named.items() if _is_native(path, station.site.root)}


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
