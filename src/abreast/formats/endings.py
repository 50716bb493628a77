"""Signs at the end of a text that the program which wrote it died."""

import re

from abreast.formats.text import Source

# Only the end counts, since a program may log an error and go on. Both are judgements.
_BYTES, _LINES = 8192, 3
_FATAL = re.compile(
    r"(?:\S+: (?:line \d+: )?\s*\d* ?)?(?:Segmentation fault|Bus error|Illegal instruction|Floating point exception"
    r"|Aborted(?= +\(core|\s*$)|Abort trap)|Killed\s*$|terminate called |Fatal Python error: |FATAL ERROR: "
    r"|g?make(?:\[\d+\])?: \*\*\* .* Error \d+\s*$|\s*process didn't exit successfully: "
)
_TRACEBACK = re.compile(r"(.*)\nTraceback \(most recent call last\):\n(?: .*\n)+([\w.]+(?::.*)?)\s*\Z")


def fatal_ending(source: Source) -> str | None:
    """Return the line that reports the program's death, if the text ends with one."""
    text = source.end(_BYTES).text()
    lines = [line[:300] for line in text.split("\n") if line.strip()][-_LINES:]
    raised = _TRACEBACK.search(f"\n{text}") if "Traceback (most" in text else None
    if raised and not raised[1].startswith("Exception ignored"):
        return raised[2][:100]
    return next((line.strip()[:100] for line in lines if _FATAL.match(line)), None)
