"""Standard output and error. Everything that abreast prints has secrets masked and CI commands escaped here."""

import os
import re
import sys
from typing import TextIO

import msgspec

from abreast.system.secrets import masked

# A CI runner takes a line that starts with :: for a command, and ##[, ##vso[ or ##teamcity[ anywhere.
_LEADING_COMMAND = re.compile(r"(?<![^\r\n])([^\S\r\n]*):(?=:)")
_INLINE_COMMAND = re.compile(r"##(?=(?:vso|teamcity)?\[)")


def escape_ci_commands(text: str) -> str:
    """Return the text with a space inside each workflow command."""
    text = _INLINE_COMMAND.sub("## ", text) if "##" in text else text
    return _LEADING_COMMAND.sub(r"\1: ", text) if "::" in text else text


def as_json(document: object) -> str:
    """Return JSON that holds no workflow command, and still decodes to the same strings."""
    return _INLINE_COMMAND.sub(r"#\\u0023", msgspec.json.encode(document).decode())


class SafeStream:
    """A standard stream, as a file for rich and click to write to."""

    def __init__(self, *, stderr: bool = False) -> None:
        self._stream: TextIO = sys.stderr if stderr else sys.stdout
        self.encoding, self.isatty, self.fileno = self._stream.encoding, self._stream.isatty, self._stream.fileno

    def write(self, text: str, encoding: str | None = None) -> int:
        try:
            self._stream.buffer.write(escape_ci_commands(masked(text)).encode(encoding or self.encoding, "replace"))
            self._stream.buffer.flush()
        except BrokenPipeError:  # `abreast compare | head` must still exit with the verdict.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
        return len(text)

    def flush(self) -> None:
        """Do nothing, as each write is flushed."""


def write_out(document: str) -> None:
    """Print a document, in UTF-8 whatever the locale."""
    SafeStream().write(document, "utf-8")


def say(*lines: str, stderr: bool = False) -> None:
    """Print lines for people to read, without control characters."""
    SafeStream(stderr=stderr).write("".join(f"{one_line(line)}\n" for line in lines))


def one_line(text: str) -> str:
    """Return the text with a space for each line break, control character and change of writing direction."""
    return re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]", " ", text)


def log_lines(log: str) -> list[str]:
    return [one_line(f"  | {line.expandtabs()}") for line in log.splitlines()]
