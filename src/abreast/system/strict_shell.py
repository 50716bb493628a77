"""Running a shell script so that it fails when any of its commands does."""

import re

_QUOTED_OR_COMMENT = re.compile(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(?<!\S)#[^\n]*|<<(?!<).*""", re.DOTALL)
# A line with && that is no condition and starts with no test, if another line follows.
_PLAIN_AND_LIST = re.compile(
    r"^(?!\s*(?:\[|test\s|!\s|command -v\s|which\s))(?!.*\b(?:if|elif|while|until|for|case)\b)"
    r".*&&.*[^\s&|;({\\](?=[ \t;]*\n\s*\S)",
    re.MULTILINE,
)
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")
# As `set -e -o pipefail`, but a command may die of SIGPIPE (141) when a reader such as `head` has had enough.
_BASH_START = (
    "abreast_check() { for abreast_code; do case $abreast_code in 0|141) ;; *) exit $abreast_code;; esac; done; "
    "[ $abreast_code = 0 ] || exit $abreast_code; }; "
    """set -E -o pipefail; trap 'abreast_check "${PIPESTATUS[@]}"' ERR; """
)
_BASH_END = '\nabreast_check "${PIPESTATUS[@]}"'
# Debian's sh has no pipefail. These options make bash read a script as that shell does.
_WITH_PIPEFAIL = """if command -v bash >/dev/null; then exec bash --posix -O xpg_echo -c "$2$1$3" sh; fi
(set -o pipefail) 2>/dev/null && exec sh -eo pipefail -c "$1"; exec sh -ec "$1"
"""


def strict_argv(script: str, shell: str = "sh") -> list[str]:
    """Return the arguments that run a script in sh or bash, and end it at the first failure, also within a pipeline."""
    # Strings become letters, and comments and everything from a here-document on become blanks, of the same length.
    code = _QUOTED_OR_COMMENT.sub(lambda found: (" " if found[0][0] in "#<" else "x") * len(found[0]), script)
    # `sh -e` goes on when an && list stops short of its last command.
    for found in reversed(list(_PLAIN_AND_LIST.finditer(code))):
        script = f"{script[: found.end()]} || exit{script[found.end() :]}"
    if not _PIPE.search(code):
        return [shell, "-ec", script]
    if shell == "bash":
        return [shell, "-c", f"{_BASH_START}{script}{_BASH_END}"]
    return [shell, "-c", _WITH_PIPEFAIL, "sh", script, _BASH_START, _BASH_END]
