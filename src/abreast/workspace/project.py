"""Taking the gate's settings from another commit than the one that is being judged."""

from pathlib import Path

from abreast.config.base_config import gate_differences, measuring_differences, with_gate_of
from abreast.config.load import parse_config
from abreast.config.schema import Config
from abreast.errors import InputError
from abreast.system.repository import Repository


def config_at(repository: Repository, commit: str, path: Path) -> Config | None:
    """The config of that commit in the same folder, also if it has since moved into or out of pyproject.toml."""
    path = path.absolute().parent.resolve() / path.name
    if not path.is_relative_to(repository.root):
        return None
    usual = ("abreast.toml", "pyproject.toml")
    folders = [path.parent, *(folder for folder in path.parent.parents if folder.is_relative_to(repository.root))]
    for candidate in [folder / name for folder in folders for name in usual] if path.name in usual else [path]:
        name = candidate.relative_to(repository.root)
        text = repository.git.maybe("cat-file", "blob", f"{commit}:{name}")
        if text is not None and (candidate.name != "pyproject.toml" or "abreast" in text):
            shown = Path(f"commit {commit[:12]}") / name
            if loaded := parse_config(text.removeprefix("\ufeff"), shown):
                return loaded.config
    return None


def guarded(
    config: Config, path: Path, repository: Repository, base: str | None, gate_from: str | None, warnings: list[str]
) -> Config:
    """`base` is the commit that the change is to join. Its `gate_from` counts, or a change could drop the key."""
    try:
        of_base = config_at(repository, base, path) if base else None
    except InputError as error:
        if (gate_from or config.ci.gate_from) == "base":
            warnings.append(f"The gate's settings are this change's own, as base's config does not load: {error}")
        of_base = None
    source = gate_from or (of_base and of_base.ci.gate_from) or config.ci.gate_from or "head"
    if source not in ("base", "head"):
        if (trusted := config_at(repository, repository.resolve(source), path)) is None:
            raise InputError(f"{source} has no {path.name} to take the gate's settings from; name another revision")
    elif (trusted := of_base) is None:
        return config
    if differences := ", ".join(gate_differences(config, trusted)):
        warnings.append(f"This change alters the gate's settings ({differences}). {_whose(source)}.")
    if differences := ", ".join(measuring_differences(config, trusted)):
        warnings.append(f"This change alters what is measured, on both sides: see {differences} in {path.name}.")
    return config if source == "head" else with_gate_of(config, trusted)


def guarded_limits(
    text: str, path: Path, repository: Repository, commit: str | None, source: str, warnings: list[str]
) -> str:
    """The limits are settings of the gate too, so they come from where those do."""
    if not (commit and path.resolve().is_relative_to(repository.root)):
        return text
    name = path.resolve().relative_to(repository.root)
    theirs = (repository.git.maybe("cat-file", "blob", f"{commit}:{name}") or "").removeprefix("\ufeff")
    if not theirs or theirs.split() == text.split():
        return text
    warnings.append(f"This change alters the limits in {path.name}. {_whose(source)}.")
    return text if source == "head" else theirs


def _whose(source: str) -> str:
    return "Its own were used" if source == "head" else f"Those of {source} were used"
