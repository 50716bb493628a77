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
    """Make the side's Python environment and run its build command in `home`, the config's folder."""
    if environment.recipe.install:
        _make_environment(environment, environment.recipe.install, _project_at(environment.root, home), log)
    if command := environment.recipe.build:
        log.write(f"$ {shown(command)}\n".encode(errors="replace"))
        step = Invocation(command, home, {"root": str(environment.root)})
        finished = environment.run(step, stdout=log.write, stderr=log.write)
        _require_success(
            finished, f"The build of {environment.name} failed: `{shown(command)}` {finished.ending}.", log
        )


def installed_versions(environment: SideEnvironment) -> dict[str, str]:
    """Return the versions of the packages that came from an index. The project itself is expected to differ."""
    records = environment.venv.glob("lib/*/site-packages/*.dist-info") if environment.recipe.install else ()
    names = [record.stem.rpartition("-") for record in records if not (record / "direct_url.json").exists()]
    return {name: version for name, _, version in names}


def _project_at(root: Path, home: PurePosixPath) -> Path:
    folders = (root / folder for folder in (home, *home.parents))
    markers = ("pyproject.toml", "setup.py", "requirements.txt")
    return next((folder for folder in folders if any((folder / marker).exists() for marker in markers)), root / home)


def _require_success(finished: Finished, message: str, log: LogFile) -> None:
    if not finished.ok:
        if log.is_full:
            log.write_anyway(finished.tail.encode())
        raise JobError(f"{message} The whole log is in {log.path}", last_lines(finished.tail))


def _make_environment(environment: SideEnvironment, install: list[str], project: Path, log: LogFile) -> None:
    def uv(*args: str) -> None:
        log.write(f"$ uv {shlex.join(args)}\n".encode(errors="replace"))
        argv, env, name = [find_uv_bin(), *args], environment.env, environment.name
        finished = run(argv, cwd=project, env=env, stdout=log.write, stderr=log.write, deadline=environment.deadline)
        _require_success(finished, f"The Python environment of {name} could not be made: uv {finished.ending}.", log)

    # Recreated, which is quick with uv, so that no dependency of an earlier commit remains.
    remove(environment.venv)
    version = ["--python", environment.recipe.python_version] if environment.recipe.python_version else []
    uv("venv", *version, str(environment.venv))
    options = ["--python", str(environment.venv / "bin" / "python")]
    if (project / "uv.lock").exists():
        pins = environment.slot / "constraints.txt"
        every_dependency = ("--no-emit-local", "--all-extras", "--all-groups")
        uv("export", "-q", "--frozen", "--no-hashes", *every_dependency, "-o", str(pins))
        options += ["--constraint", str(pins)]
    if name := _project_name(project):  # Or uv would reuse what it built at this path for another commit.
        options += ["--reinstall-package", name]
    uv("pip", "install", *options, *_editable(install))


def _editable(install: list[str]) -> list[str]:
    """Return the arguments with the project marked as editable, so that its compiled parts build incrementally."""
    words: list[str] = []
    for word in install:
        is_project = re.fullmatch(r"\.(?:/[^\[]*)?(?:\[.*\])?", word) and not word.endswith((".whl", ".gz", ".zip"))
        words += ["--editable", word] if is_project and not (words and words[-1].startswith("-")) else [word]
    return words


def _project_name(project: Path) -> str | None:
    with suppress(InputError, ValueError, LookupError, TypeError):
        return str(tomllib.loads(read_text(project / "pyproject.toml"))["project"]["name"])
    return None
