"""The versions of dependencies that a build chose for itself, and that a later build might choose otherwise."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_LOCK_FILES = ("Cargo.lock", "package-lock.json", ".package-lock.json", "yarn.lock", "pnpm-lock.yaml", "Gemfile.lock")


def fetched_versions(slot: Path, products: Collection[str]) -> dict[str, str]:
    """Return the Python packages from an index that are among a build's files, and the lock files that it wrote."""
    versions = {}
    for path in products:
        name = path.rpartition("/")[2]
        if name.endswith(".dist-info") and f"{path}/direct_url.json" not in products:
            package, _, version = name.removesuffix(".dist-info").rpartition("-")
            versions[package] = version
        elif name in _LOCK_FILES:
            with suppress(OSError):
                versions[path.partition("/")[2]] = hashlib.sha256((slot / path).read_bytes()).hexdigest()[:16]
    return versions
