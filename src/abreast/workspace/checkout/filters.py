"""Converting files in a slot as the user's clone does: its filters, line endings and attributes."""

import shlex
from typing import NamedTuple

from abreast.system.repository import Repository

_KEYS = r"^(filter\..*\.(smudge|clean|process|required)|core\.(autocrlf|eol|attributesfile))$"


class Conversions(NamedTuple):
    settings: tuple[str, ...] = ()
    attributes: bytes = b""  # Those that are not committed.


def conversions_of(clone: Repository) -> Conversions:
    """Return the clone's conversions. Its filters still run in the clone, where their keys and scripts are."""
    settings = []
    for entry in (clone.git.maybe("config", "-z", "--get-regexp", _KEYS) or "").split("\0")[:-1]:
        key, has_value, value = entry.partition("\n")
        if value and key.endswith((".smudge", ".clean", ".process")):
            folder = shlex.quote(str(clone.root))
            folder = folder if key.endswith(".process") else folder.replace("%", "%%")
            value = f"unset GIT_DIR GIT_WORK_TREE; cd {folder} || exit; {value}"
        if not key.startswith("filter.lfs."):
            settings.append(f"{key}={value}" if has_value else key)
    attributes = clone.git_dir / "info" / "attributes"
    return Conversions(tuple(settings), attributes.read_bytes() if attributes.is_file() else b"")
