"""Giving each side its own Cargo folders. In a shared one, Cargo takes one side's build for the other's."""

import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path

from abreast.workspace.isolation.inventory import text_of

# By key under [build], the variables that override it, strongest first.
_FOLDERS = {"target-dir": ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"), "build-dir": ("CARGO_BUILD_BUILD_DIR",)}


def cargo_variables(folder: Path, root: Path, env: Mapping[str, str], unique: Collection[str]) -> dict[str, str]:
    """Return variables that override each folder outside `root`, unless it is set by one of those named `unique`."""
    overrides = {}
    for key, names in _FOLDERS.items():
        name = next((name for name in names if env.get(name)), None)
        chosen = folder / env[name] if name else _configured(key, folder, env)
        if chosen and name not in unique and not chosen.resolve().is_relative_to(root):
            overrides[name or names[-1]] = str(root / "target")
    return overrides


def _configured(key: str, folder: Path, env: Mapping[str, str]) -> Path | None:
    home = Path(env.get("CARGO_HOME") or Path(env.get("HOME", "/")) / ".cargo")
    for place in [*(parent / ".cargo" for parent in (folder, *folder.parents)), home]:
        for name in ("config", "config.toml"):
            try:
                return place.parent / str(tomllib.loads(text_of(place / name))["build"][key])
            except (ValueError, LookupError, TypeError):
                continue
    return None
