"""Filling `{name}` in commands, so that a value is always one word and never shell code."""

import re
import shlex
from collections.abc import Mapping

from abreast.config.schema import Command
from abreast.system.shell import PLACEHOLDER, STARTS_SCRIPT, fill, fill_script
from abreast.system.strict_shell import strict_argv


def placeholders(command: Command | None) -> set[str]:
    parts = [command] if isinstance(command, str) else command or []
    return {name for part in parts for name in re.findall(PLACEHOLDER, part)}


def to_argv(command: Command, values: Mapping[str, str], *, strict: bool = False) -> list[str]:
    """Return the arguments to run. A string goes to `sh`, and if `strict` it fails when any of its commands does."""
    if strict and isinstance(command, str):
        return strict_argv(fill_script(command, values))
    if strict and len(command) == 3 and command[0] in ("sh", "bash") and command[1] == "-c":
        return strict_argv(fill_script(command[2], values), command[0])
    parts = ["sh", "-c", command] if isinstance(command, str) else command
    return [
        fill_script(part, values) if STARTS_SCRIPT.search(" ".join([*parts[:place], ""])) else fill(part, values)
        for place, part in enumerate(parts)
    ]


def shown(command: Command) -> str:
    return command if isinstance(command, str) else shlex.join(command)


def words(command: Command | None, values: Mapping[str, str]) -> list[str]:
    """Split a command into words, as accurately as is possible without running a shell."""
    if not isinstance(command, str):
        return [fill(word, values) for word in command or []]
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return [fill(word, values) for word in lexer]
    except ValueError:
        return [fill(word, values) for word in command.split()]
