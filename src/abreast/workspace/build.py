"""Building a side: its Python environment, then the build command."""

import re
import shlex
import tomllib
from contextlib import suppress
from pathlib import Path, PurePosixPath

from uv import find_uv_bin

from abreast.config.templates import shown
from abreast.errors import InputError, JobError
from abreast.formats.text import read_text
from abreast.system.files import remove
from abreast.system.process import Finished, run
from abreast.workspace.environment import Invocation, SideEnvironment
from abreast.workspace.logs import LogFile, last_lines


def build(environment: SideEnvironment, home: PurePosixPath, log: LogFile) -> None:
    """`home` is the config's folder within the side."""
    if environment.recipe.install:
        _make_environment(environment, environment.recipe.install, _project_at(environment.root, home), log)
    if command := environment.recipe.build:
        log.write(f"$ {shown(command)}\n".encode(errors="replace"))
        finished = environment.run(
            Invocation(command, home, {"root": str(environment.root)}), stdout=log.write, stderr=log.write
        )
        _require(finished, f"The build of {environment.name} failed: `{shown(command)}` {finished.ending}.", log)


def installed_versions(environment: SideEnvironment) -> dict[str, str]:
    """Of the packages that came from an index. The project itself is expected to differ."""
    records = environment.venv.glob("lib/*/environment-packages/*.dist-info") if environment.recipe.install else ()
    names = [record.stem.rpartition("-") for record in records if not (record / "direct_url.json").exists()]
    return {name: version for name, _, version in names}


def _project_at(root: Path, home: PurePosixPath) -> Path:
    folders = (root / folder for folder in (home, *home.parents))
    marks = ("pyproject.toml", "setup.py", "requirements.txt")
    return next((folder for folder in folders if any((folder / mark).exists() for mark in marks)), root / home)


def _require(finished: Finished, message: str, log: LogFile) -> None:
    if not finished.ok:
        if log.is_full:
            log.write_anyway(finished.tail.encode())
        raise JobError(f"{message} The whole log is in {log.path}", last_lines(finished.tail))


def _make_environment(environment: SideEnvironment, install: list[str], project: Path, log: LogFile) -> None:
    def uv(*args: str) -> None:
        log.write(f"$ uv {shlex.join(args)}\n".encode(errors="replace"))
        argv = [find_uv_bin(), *args]
        finished = run(
            argv, cwd=project, env=environment.env, stdout=log.write, stderr=log.write, deadline=environment.deadline
        )
        _require(
            finished, f"The Python environment of {environment.name} could not be made: uv {finished.ending}.", log
        )

    # Made afresh, which takes uv moments, so that no dependency of an earlier commit lingers.
    remove(environment.venv)
    version = ["--python", environment.recipe.python_version] if environment.recipe.python_version else []
    uv("venv", *version, str(environment.venv))
    options = ["--python", str(environment.venv / "bin" / "python")]
    if (project / "uv.lock").exists():
        pins = environment.slot / "constraints.txt"
        uv(
            "export",
            "-q",
            "--frozen",
            "--no-hashes",
            "--no-emit-local",
            "--all-extras",
            "--all-groups",
            "-o",
            str(pins),
        )
        options += ["--constraint", str(pins)]
    if name := _project_name(project):  # Or uv would hand out what it built at this path for another commit.
        options += ["--reinstall-package", name]
    uv("pip", "install", *options, *_editable(install))


def _editable(install: list[str]) -> list[str]:
    """The project is installed in place, so that its compiled parts build incrementally."""
    words: list[str] = []
    for word in install:
        is_project = re.fullmatch(r"\.(?:/[^\[]*)?(?:\[.*\])?", word) and not word.endswith((".whl", ".gz", ".zip"))
        words += ["--editable", word] if is_project and not (words and words[-1].startswith("-")) else [word]
    return words


def _project_name(project: Path) -> str | None:
    with suppress(InputError, ValueError, LookupError, TypeError):
        return str(tomllib.loads(read_text(project / "pyproject.toml"))["project"]["name"])
    return None
