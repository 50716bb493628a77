"""`abreast init`: write a config and workflows, and overwrite nothing."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from abreast.config.load import find_config
from abreast.errors import InputError
from abreast.model.numbers import some_of
from abreast.setup.config_text import config_text
from abreast.setup.harnesses import Candidate, Findings, ProjectFiles, examine
from abreast.setup.source import Address, InstallSource, address_of, source_for
from abreast.setup.workflows import Wanted, workflow_files
from abreast.system.git import Git
from abreast.system.repository import Repository

Ask = Callable[[str], bool]

USUAL_EVENTS = ("pull-request", "comment", "schedule", "manual")
_SIGNS = {
    ".gitea/workflows": "gitea",
    ".forgejo/workflows": "forgejo",
    ".gitlab-ci.yml": "gitlab",
    ".github/workflows": "github",
    "Jenkinsfile": "jenkins",
}
_HOSTS = {"gitlab": "gitlab", "gitea": "gitea", "forgejo": "forgejo", "codeberg": "forgejo"}
_GITLAB_PART = ".gitlab/abreast.yml"


@dataclass(frozen=True)
class Choices:
    service: str | None = None
    events: Collection[str] = ()
    runner: Sequence[str] = ()
    source: str | None = None
    command: Sequence[str] = ()
    dry_run: bool = False


def init(folder: Path, choices: Choices, say: Callable[[str], None], ask: Ask | None) -> list[str]:
    """Write the files, and return the names of the new benchmarks that may be run. `ask` is None without a terminal."""
    if (repository := Repository.containing(Git(folder))) is None:
        raise InputError(f"{folder} is not in a git repository; run `git init` first")
    root, address = repository.root, address_of(repository.origin())
    service = choices.service or _service_of(root, address)
    events = choices.events or USUAL_EVENTS
    _check_events(service, choices.events)
    source = source_for(choices.source, address, same_server=service == "github")
    names = Git(folder).entries("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    findings = examine(ProjectFiles(folder, names), choices.command)
    branch = _default_branch(repository)

    existing = find_config(folder, folder).file
    findings.benchmarks = list(_settled(findings.benchmarks, None if existing or choices.dry_run else ask))
    has_benchmarks = any(found.is_enabled for found in findings.benchmarks)
    config = existing.path if existing else folder / "abreast.toml"
    files = {config: config_text(findings, None if branch in ("main", "master") else branch)}
    home = PurePosixPath(folder.relative_to(root))
    wanted = Wanted(service, events, source, branch, home, choices.runner, findings.languages)
    files |= {root / name: text for name, text in _beside_what_is_there(workflow_files(wanted), root, say).items()}

    if not existing:
        say(_what_was_found(findings))
    written = [path for path, text in files.items() if _write(path, text, root, choices.dry_run, say)]
    if set(written) - {config}:
        say(_where_abreast_comes_from(source))
    if (folder / "asv.conf.json").exists() and not existing:
        say("For asv's benchmarks, see docs/moving.md.")
    if written and not choices.dry_run and (existing or has_benchmarks):
        say("Try it with `abreast compare --same HEAD HEAD`, then commit these files.")
    is_new = config in written and not choices.dry_run
    return [found.name for found in findings.benchmarks if is_new and not found.is_guess]


def _settled(benchmarks: Sequence[Candidate], ask: Ask | None) -> Iterator[Candidate]:
    """Give each benchmark a name of its own, and ask about each guess."""
    seen: Counter[str] = Counter()
    for found in benchmarks:
        seen[found.name] += 1
        if found.is_guess and ask:
            is_safe = ask(f"Is `{found.run}` a benchmark that is safe to run?")
            found = replace(found, is_guess=not is_safe, is_enabled=is_safe)
        yield replace(found, name=found.name + (f"-{seen[found.name]}" if seen[found.name] > 1 else ""))


def _service_of(root: Path, address: Address | None) -> str:
    by_files = (service for sign, service in _SIGNS.items() if (root / sign).exists())
    by_host = (service for word, service in _HOSTS.items() if address and word in (address.server or ""))
    return next(by_files, None) or next(by_host, "github")


def _check_events(service: str, events: Collection[str]) -> None:
    lacking = {"github": (), "gitea": ("tidy",), "forgejo": ("tidy",)}.get(service, ("comment", "tidy"))
    if asked := [event for event in events if event in lacking]:
        raise InputError(f"there is no workflow for {asked[0]} on {service}; leave that out of --on")


def _default_branch(repository: Repository) -> str:
    try:
        return repository.default_branch()
    except InputError:
        return repository.branch() or "main"


def _beside_what_is_there(files: dict[str, str], root: Path, say: Callable[[str], None]) -> dict[str, str]:
    """GitLab and Jenkins each read one file, which the project may have already."""
    if _GITLAB_PART in files:
        include = f"include:\n  - local: {_GITLAB_PART}\n"
        if not (main := root / ".gitlab-ci.yml").exists():
            return files | {main.name: include}
        if _GITLAB_PART.encode() not in main.read_bytes():
            say(f"Add this to .gitlab-ci.yml, whose stages must include test:\n\n{include}")
    if "Jenkinsfile" in files and (main := root / "Jenkinsfile").exists() and b"abreast" not in main.read_bytes():
        say("There is a Jenkinsfile already, so make a second pipeline whose script path is Jenkinsfile.abreast.")
        return {"Jenkinsfile.abreast": files["Jenkinsfile"]}
    return files


def _write(path: Path, text: str, root: Path, dry_run: bool, say: Callable[[str], None]) -> bool:
    name = path.relative_to(root)
    if path.exists() or path.is_symlink():
        say(f"Kept {name}, which is there already.")
        return False
    if dry_run:
        say(f"Would write {name}:\n\n{text}")
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
        say(f"Wrote {name}.")
    return True


def _what_was_found(findings: Findings) -> str:
    project = f"This project uses {' and '.join(findings.languages)}. " if findings.languages else ""
    enabled = [one for one in findings.benchmarks if one.is_enabled]
    listed = [f"{one.name} ({one.harness or 'timed as a process'})" for one in enabled]
    found = (
        f"Benchmarks: {some_of(listed, 5)}."
        if listed
        else "No benchmark was found, and the gate fails until abreast.toml has one."
    )
    if guesses := [one.name for one in enabled if one.is_guess]:
        found += (
            f" Not tried, as only the name suggests a benchmark: {some_of(guesses, 5)}. Read each before you run it."
        )
    if disabled := [one.name for one in findings.benchmarks if not one.is_enabled]:
        found += f" Left as a comment in abreast.toml, as it may do more than compute: {some_of(disabled, 5)}."
    return project + found


def _where_abreast_comes_from(source: InstallSource) -> str:
    where = f"CI takes abreast from {source.address.path} at {source.ref}."
    if source.is_guess:
        return f"{where} That is a guess: push a public copy of abreast there, or edit that setting (--source sets it)."
    return where
