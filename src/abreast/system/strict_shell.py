"""Running a shell script so that it fails when any of its commands does."""

import re

_QUOTED_OR_COMMENT = re.compile(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(?<!\S)#[^\n]*|<<(?!<).*""", re.DOTALL)
_PLAIN_AND_LIST = re.compile(
    r"^(?!.*\b(?:if|elif|while|until|for|case)\b).*&&.*[^\s&|;({\\](?=[ \t;]*\n\s*\S)", re.MULTILINE
)
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")
# The command before such a reader dies of a broken pipe, which is no failure.
_READER_THAT_STOPS = re.compile(
    r"\|\s*(?:head|read|grep\s[^|\n]*-[a-z]*[qml]|[ge]?(?:sed|awk)\s[^|\n]*(?:\dq|/q|\bexit))\b"
)
# Debian's sh has no pipefail. These options make bash read a script as that shell does.
_WITH_PIPEFAIL = """if command -v bash >/dev/null; then exec bash --posix -O xpg_echo -eo pipefail -c "$1" sh; fi
(set -o pipefail) 2>/dev/null && exec sh -eo pipefail -c "$1"; exec sh -ec "$1"
"""


def strict_argv(script: str) -> list[str]:
    """Return the arguments that run a script, and end it at the first failure, also within a pipeline or an && list."""
    # Strings become letters, and comments and everything from a here-document on become blanks, of the same length.
    code = _QUOTED_OR_COMMENT.sub(lambda found: (" " if found[0][0] in "#<" else "x") * len(found[0]), script)
    needs_pipefail = _PIPE.search(code) and not _READER_THAT_STOPS.search(script)
    # `sh -e` goes on when an && list stops short of its last command.
    for found in reversed(list(_PLAIN_AND_LIST.finditer(code))):
        script = f"{script[: found.end()]} || exit{script[found.end() :]}"
    return ["sh", "-c", _WITH_PIPEFAIL, "sh", script] if needs_pipefail else ["sh", "-ec", script]
